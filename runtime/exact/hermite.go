package exact

import (
	"math"
	"slices"
	"sync"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/random"
)

// ladder lists the numbers of nodes that a direction may have.
var ladder = [...]int{2, 3, 5, 7, 11, 17, 27, 45, 81, 141}

// orders gives each direction its rung on the ladder.
type orders [MaxQuadrature]uint8

// firstOrders are three nodes a direction, the fewest that see a skew; or two where that would be many in all.
func firstOrders(dim int) (o orders) {
	for j := range dim {
		if dim <= 4 {
			o[j] = 1
		}
	}
	return o
}

func (o orders) size(dim int) int {
	size := 1
	for _, rung := range o[:dim] {
		size *= ladder[rung]
	}
	return size
}

// rule is a product of Gauss–Hermite rules for the standard normal law.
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

// ruleFor returns the product rule. From four dimensions on it leaves out corners of next to no weight.
func ruleFor(o orders, dim int) *rule {
	if r, ok := rules.Load(ruleKey{o, dim}); ok {
		return r.(*rule)
	}
	size, run := o.size(dim), 1
	nodes, weights := make([]float64, dim*size), slices.Repeat([]float64{1}, size)
	for j, rung := range o[:dim] {
		x, w := random.GaussHermite(ladder[rung])
		for k := range size {
			nodes[j*size+k], weights[k] = x[k/run%len(x)], weights[k]*w[k/run%len(x)]
		}
		run *= len(x)
	}
	r, least := &rule{}, 0.0
	if dim >= 4 {
		least = lightest(weights)
	}
	for _, weight := range weights {
		if weight > least {
			r.logWeights = append(r.logWeights, math.Log(weight))
		}
	}
	floats.AddConst(-floats.LogSumExp(r.logWeights), r.logWeights)
	r.logRatios = slices.Clone(r.logWeights)
	for at, x := range nodes {
		if weights[at%size] > least {
			r.logRatios[len(r.nodes)%len(r.logRatios)] += x * x / 2
			r.nodes = append(r.nodes, x)
		}
	}
	rules.Store(ruleKey{o, dim}, r)
	return r
}

// lightest returns a weight such that those below it sum to a negligible share. It never parts equal weights.
func lightest(weights []float64) float64 {
	const negligible = 2e-5
	sum := 0.0
	for _, weight := range slices.Sorted(slices.Values(weights)) {
		if sum += weight; sum > negligible {
			return 0.999 * weight
		}
	}
	return 0
}
