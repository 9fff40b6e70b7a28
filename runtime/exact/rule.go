package exact

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/random"
)

// ladder lists the numbers of nodes that a direction may have. The rungs from firstDense on are dense rules.
var ladder = [...]int{2, 3, 4, 6, 10, 16, 41, 81, 161, 321, 641, 1281}

const firstDense = 6

// lineRule returns the nodes of one rung, and the logarithms of their weights for the standard normal law.
//
// Low rungs are Gauss–Hermite rules. An integrand that defeats those is far from normal, in its width or its
// tails or by a kink, and gets the trapezium rule in t for u = a·sinh t, which is fine near 0 and reaches far.
func lineRule(rung uint8) (nodes, logWeights []float64) {
	const a, reach = 0.5, 24
	n := ladder[rung]
	if rung < firstDense {
		nodes, logWeights = random.GaussHermite(n)
		logWeights = slices.Clone(logWeights)
		for k, weight := range logWeights {
			logWeights[k] = math.Log(weight)
		}
		return nodes, logWeights
	}
	end := math.Asinh(reach / a)
	for _, t := range floats.Span(make([]float64, n), -end, end) {
		u, width := a*math.Sinh(t), a*math.Cosh(t)*2*end/float64(n-1)
		nodes, logWeights = append(nodes, u), append(logWeights, math.Log(width/math.Sqrt(2*math.Pi))-u*u/2)
	}
	return nodes, logWeights
}

// orders gives each direction its rung on the ladder.
type orders [maxQuadrature]uint8

// firstOrders are three nodes a direction, the fewest that see a skew; or two where that would be many in all.
func (f *integrand) firstOrders() (o orders) {
	for j := 0; j < f.dim && f.dim <= 4; j++ {
		o[j] = 1
	}
	return o
}

// finer returns the orders that these are checked against in one direction. Neighbouring rungs can agree by
// chance, so it goes further up where the dimension makes that cheap.
func (o orders) finer(direction, dim int) orders {
	least := [maxQuadrature + 1]uint8{1: firstDense + 1, 2: firstDense - 2, 3: firstDense - 3}
	o[direction] = max(o[direction]+1, least[dim])
	return o
}

func (o orders) size(dim int) int {
	size := 1
	for _, rung := range o[:dim] {
		size *= ladder[rung]
	}
	return size
}

// rule is a product of line rules.
type rule struct {
	nodes []float64 // [direction][node]
	// logWeights holds the weights, and logRatios those over the normal density.
	logWeights, logRatios []float64
}

type ruleKey struct {
	orders
	dim int
}

var rules sync.Map

// ruleFor returns the rule that suits the integrand.
func (f *integrand) ruleFor(o orders) *rule {
	if f.normal {
		return starRule(f.dim)
	}
	return productRule(o, f.dim)
}

// starRule has two nodes on each axis, and is exact up to degree 3. That suffices for the gradient if the law is normal.
func starRule(dim int) *rule {
	n := 2 * dim
	r := &rule{make([]float64, dim*n), slices.Repeat([]float64{-math.Log(float64(n))}, n), nil}
	for k := range n {
		r.nodes[k/2*n+k], r.logRatios = float64(1-k%2*2)*math.Sqrt(float64(dim)), append(r.logRatios, r.logWeights[k]+float64(dim)/2)
	}
	return r
}

// productRule returns the product of line rules. From four dimensions on, one of Gauss–Hermite rules leaves out corners of
// next to no weight.
func productRule(o orders, dim int) *rule {
	if r, ok := rules.Load(ruleKey{o, dim}); ok {
		return r.(*rule)
	}
	size, run := o.size(dim), 1
	nodes, logWeights := make([]float64, dim*size), make([]float64, size)
	for j, rung := range o[:dim] {
		x, logs := lineRule(rung)
		for k := range size {
			nodes[j*size+k], logWeights[k] = x[k/run%len(x)], logWeights[k]+logs[k/run%len(x)]
		}
		run *= len(x)
	}
	r, least := &rule{}, math.Inf(-1)
	if dim >= 4 && slices.Max(o[:]) < firstDense {
		least = lightest(logWeights)
	}
	r.logWeights = slices.DeleteFunc(slices.Clone(logWeights), func(weight float64) bool { return weight < least })
	floats.AddConst(-floats.LogSumExp(r.logWeights), r.logWeights)
	r.logRatios = slices.Clone(r.logWeights)
	for at, x := range nodes {
		if logWeights[at%size] >= least {
			r.logRatios[len(r.nodes)%len(r.logRatios)] += x * x / 2
			r.nodes = append(r.nodes, x)
		}
	}
	rules.Store(ruleKey{o, dim}, r)
	return r
}

// lightest returns a log weight such that those below it sum to a negligible share. It never parts equal ones.
func lightest(logWeights []float64) float64 {
	const negligible, rounding = 2e-5, 1e-9
	sorted, sum := slices.Sorted(slices.Values(logWeights)), 0.0
	return sorted[slices.IndexFunc(sorted, func(weight float64) bool {
		sum += math.Exp(weight)
		return sum > negligible
	})] - rounding
}
