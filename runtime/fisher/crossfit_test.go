package fisher

import (
	"math"
	"testing"

	"gonum.org/v1/gonum/floats"
	"pgregory.net/rapid"

	"github.com/hbm-lang/hbm/backends/vec"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

// The score is c times the first feature plus noise, so however many features there are, they explain c².
func TestUselessFeaturesDoNotRaiseTheBound(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		const draws = 64
		n, c, key := rapid.IntRange(1, 40).Draw(t, "features"), rapid.Float64Range(0, 2).Draw(t, "c"), rapid.Uint64Range(0, 20).Draw(t, "key")
		g := regression{features: n}
		for r := range simulate.Replicates {
			rows := make([]float64, (n+1)*draws)
			vec.Normals(rows, key, uint64(r*draws), n+1, draws)
			features, score := rows[:n*draws], rows[n*draws:]
			floats.AddScaled(score, c, features[:draws])
			g.grams = append(g.grams, surrogate.Scaled(1.0/draws, dots(features, features, draws)))
			g.slopes = append(g.slopes, surrogate.Scaled(1.0/draws, dots(score, features, draws)))
		}
		found := g.crossFit([]int{n}).bounds[0].figure()
		if value, slack := found.Value[0], 5*found.Error[0]; value > c*c+slack+0.005 || value < c*c-slack-0.05 {
			t.Fatalf("the bound is %g ± %g, want %g", value, found.Error[0], c*c)
		}
	})
}

func TestFactorPassesOverDependentVariables(t *testing.T) {
	rows := []float64{1, 2, 0, 2, 4, 0, 0, 1, 1}
	gram := dots(rows, rows, 3)
	root := factor(gram, 3, nil)
	if !root.keeps(0) || root.keeps(1) || !root.keeps(2) || floats.Distance(dots(root.lower, root.lower, 3), gram, math.Inf(1)) > 1e-12 {
		t.Errorf("the factor is %v", root.lower)
	}
}
