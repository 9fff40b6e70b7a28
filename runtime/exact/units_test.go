package exact_test

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm/runtime/report"
	"github.com/hbm-lang/hbm/runtime/result"
)

// believes requires that one entry of a unit's report be about normal, with this mean and sd.
func believes(t *testing.T, r result.UnitReport, unit, entry int, mean, sd float64) {
	t.Helper()
	got := []float64{float64(r.Mean[unit][entry]), float64(r.SD[unit][entry]), float64(r.Lower[unit][entry]), float64(r.Upper[unit][entry])}
	for i, want := range []float64{mean, sd, mean - 1.96*sd, mean + 1.96*sd} {
		if tolerance := []float64{0.1, 0.06, 0.25, 0.25}[i]; !(math.Abs(got[i]-want) <= tolerance*sd+1e-12) {
			t.Errorf("%s[%d] of unit %d has mean, sd and interval %.3f, want %.3f ± %.3f", r.Name, entry, unit, got, mean, sd)
			return
		}
	}
}

func TestUnitsShrinkUnderEveryLikelihood(t *testing.T) {
	const source = `param mu ~ flat()
unit by name {
  input x[]
  latent e ~ normal(mu, 1)
  latent next ~ normal(e, 2)
  observe y ~ normal(e, 1)
  report effect = e
  report ahead = next
  report scaled = e * x
}`
	const data = "name,x,y\nb,1,3\na,1,-1\nb,2,2\nc,1,0.5\n"
	// The units' means have variances 1 + 1/n, and each effect moves a share 1/(1 + n) of the way from its mean to mu.
	means, counts := []float64{2.5, -1, 0.5}, []float64{2, 1, 1}
	precision := 1/1.5 + 0.5 + 0.5
	mu := (2.5/1.5 - 0.5 + 0.25) / precision
	for _, likelihood := range []string{"exact", "surrogate", "calibrated", "bvm"} {
		got := fit(t, source, data, fmt.Sprintf("posterior(likelihood = %q)", likelihood))
		if !slices.Equal(got.UnitLabels, []string{"b", "a", "c"}) {
			t.Fatalf("the units are %q", got.UnitLabels)
		}
		for u, n := range counts {
			share := 1 / (1 + n)
			mean, variance := means[u]+share*(mu-means[u]), share+share*share/precision
			believes(t, got.UnitReports[0], u, 0, mean, math.Sqrt(variance))
			believes(t, got.UnitReports[1], u, 0, mean, math.Sqrt(variance+4))
			believes(t, got.UnitReports[2], u, int(n)-1, n*mean, n*math.Sqrt(variance))
		}
		var text strings.Builder
		if err := report.Text(&text, &result.Run{Results: []result.Result{got}}); err != nil {
			t.Fatal(err)
		}
		if !strings.Contains(text.String(), "\nname ") || !strings.Contains(text.String(), "each unit's scaled") {
			t.Errorf("the summary is\n%s", &text)
		}
	}
}

func TestAFieldIsPinnedWhereItIsSeen(t *testing.T) {
	got := fit(t, `param unused ~ normal(0, 1)
axis t = interval(0, 1, points = 41)
unit {
  latent f ~ brownian(t)
  observe y ~ normal(f[t = 1], 0.001)
  observe other ~ normal(unused, 1)
  report path = f
}`, "y,other\n2,0\n", "posterior(draws = 200)")
	for _, point := range []int{0, 10, 20, 40} {
		at := float64(point) / 40
		believes(t, got.UnitReports[0], 0, point, 2*at, math.Sqrt(at*(1-at)+1e-6*at*at))
	}
}

func TestReportsNeedNoLatents(t *testing.T) {
	got := fit(t, "param b ~ flat()\nunit {\ninput x\nobserve y ~ normal(b * x, 1)\nreport fitted = b * x\n}", "x,y\n3,6\n4,8\n", "posterior")
	believes(t, got.UnitReports[0], 0, 0, 6, 0.6)
	believes(t, got.UnitReports[0], 1, 0, 8, 0.8)
}

func TestAClassHasItsProbability(t *testing.T) {
	got := fit(t, `param p ~ beta(3000, 7000)
unit {
  latent c ~ bernoulli(p)
  latent e ~ normal(3 * c, 0.8)
  observe y ~ normal(e, 0.6)
  report class = c
}`, "y\n1\n2\n", "posterior")
	for u, y := range []float64{1, 2} {
		want := 0.3 * normal(y, 3, 1) / (0.3*normal(y, 3, 1) + 0.7*normal(y, 0, 1))
		if mean := float64(got.UnitReports[0].Mean[u][0]); math.Abs(mean-want) > 0.035 {
			t.Errorf("at y = %v the class is 1 with probability %.3f, want %.3f", y, mean, want)
		}
	}
}
