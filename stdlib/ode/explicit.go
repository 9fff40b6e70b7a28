package ode

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// The pair of order 8 by Dormand and Prince, with the estimates of order 5 and 3 from Hairer, Nørsett and
// Wanner, "Solving Ordinary Differential Equations I".
var (
	explicitStages = [][]float64{
		{},
		{0.05260015195876773},
		{0.0197250569845379, 0.0591751709536137},
		{0.02958758547680685, 0, 0.08876275643042054},
		{0.2413651341592667, 0, -0.8845494793282861, 0.924834003261792},
		{0.037037037037037035, 0, 0, 0.17082860872947386, 0.12546768756682242},
		{0.037109375, 0, 0, 0.17025221101954405, 0.06021653898045596, -0.017578125},
		{0.03709200011850479, 0, 0, 0.17038392571223998, 0.10726203044637328, -0.015319437748624402, 0.008273789163814023},
		{0.6241109587160757, 0, 0, -3.3608926294469414, -0.868219346841726, 27.59209969944671, 20.154067550477894, -43.48988418106996},
		{0.47766253643826434, 0, 0, -2.4881146199716677, -0.590290826836843, 21.230051448181193, 15.279233632882423, -33.28821096898486, -0.020331201708508627},
		{-0.9371424300859873, 0, 0, 5.186372428844064, 1.0914373489967295, -8.149787010746927, -18.52006565999696, 22.739487099350505, 2.4936055526796523, -3.0467644718982196},
		{2.273310147516538, 0, 0, -10.53449546673725, -2.0008720582248625, -17.9589318631188, 27.94888452941996, -2.8589982771350235, -8.87285693353063, 12.360567175794303, 0.6433927460157636},
	}
	explicitTimes = []float64{
		0, 0.05260015195876773, 0.0789002279381516, 0.1183503419072274, 0.2816496580927726, 1.0 / 3,
		0.25, 4.0 / 13, 127.0 / 195, 0.6, 6.0 / 7, 1,
	}
	eighthOrder = []float64{
		0.054293734116568765, 0, 0, 0, 0, 4.450312892752409, 1.8915178993145003, -5.801203960010585,
		0.3111643669578199, -0.1521609496625161, 0.20136540080403034, 0.04471061572777259,
	}
	fifthOrderError = []float64{
		0.01312004499419488, 0, 0, 0, 0, -1.2251564463762044, -0.4957589496572502, 1.6643771824549864,
		-0.35032884874997366, 0.3341791187130175, 0.08192320648511571, -0.022355307863886294,
	}
	thirdOrder = []float64{0: 0.2440944881889764, 8: 0.7338466882816118, 11: 0.022058823529411766}
)

// trial is one step of a method.
type trial struct {
	next []*ir.Node
	// errors holds estimates for each state, and judge combines their scaled norms. The result falls
	// as the step to the power 2^roots.
	errors [][]*ir.Node
	judge  func(norms []*ir.Node) *ir.Node
	roots  int
}

// ratesAt returns the rates at a fraction of the step h, and another state.
func (s *system) ratesAt(h *ir.Node, fraction float64, y []*ir.Node) []*ir.Node {
	return s.region.Call(slices.Concat([]*ir.Node{s.t.Add(h.Times(fraction))}, y))
}

func (s *system) explicitStep(h *ir.Node) trial {
	var k [][]*ir.Node
	for stage, weights := range explicitStages {
		k = append(k, s.ratesAt(h, explicitTimes[stage], advanced(s.y, h, s.combine(weights, k))))
	}
	slope := s.combine(eighthOrder, k)
	fifth, third := s.combine(fifthOrderError, k), s.combine(thirdOrder, k)
	for i := range slope {
		fifth[i], third[i] = fifth[i].Mul(h), slope[i].Sub(third[i]).Mul(h)
	}
	return trial{advanced(s.y, h, slope), [][]*ir.Node{fifth, third}, func(norms []*ir.Node) *ir.Node {
		fifth := norms[0].Square()
		return fifth.Div(fifth.Add(norms[1].Square().Times(0.01)).Plus(tiny).Sqrt())
	}, 3}
}

// combine returns Σ weights[j]·k[j].
func (s *system) combine(weights []float64, k [][]*ir.Node) []*ir.Node {
	sum := zeros(s.t.Graph, len(s.y))
	for j, weight := range weights {
		sum = advanced(sum, s.t.Graph.Number(weight), k[j])
	}
	return sum
}

// advanced returns y + h·slope.
func advanced(y []*ir.Node, h *ir.Node, slope []*ir.Node) []*ir.Node {
	next := make([]*ir.Node, len(y))
	for i := range next {
		next[i] = y[i].Add(h.Mul(slope[i]))
	}
	return next
}
