package draws_test

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/store/draws"
)

// One posterior is drawn by chains of unequal length, two by quadrature in a sweep, and one from the limit.
var models = []string{`
param beta[2] ~ normal(0, 3)
param sd_y ~ halfnormal(1)
axis t = interval(0, 1, points = 5)
report line = beta[1] + beta[2] * t
report lp__ = 2 * sd_y
unit {
  input x
  observe y ~ normal(beta[1] + beta[2] * x, sd_y)
}
data simulate(units = 30) at beta = [1, -2], sd_y = 0.5, x ~ uniform(0, 1)
run posterior(draws = 402)
`, `
param theta ~ uniform(0, 10)
unit {
  observe y ~ normal(theta, 1)
}
data simulate(units = 30) at theta = 2
run posterior(draws = 400) at theta = [1, 5]
run posterior(draws = 400, likelihood = "bvm")
`}

// reading is what testdata/read.py finds in one posterior's folder.
type reading struct {
	Stan, ArviZ, GetDist map[string]float64
	Lower                map[string]*float64
	Chains, Draws        int
}

func TestOtherProgramsReadTheDraws(t *testing.T) {
	python := cmp.Or(os.Getenv("HBM_PYTHON"), "python3")
	probe := "import importlib.util as u; assert all(map(u.find_spec, ['cmdstanpy', 'arviz', 'getdist']))"
	if err := exec.Command(python, "-c", probe).Run(); err != nil && os.Getenv("HBM_REQUIRE_TOOLS") == "" {
		t.Skip("this needs a Python with cmdstanpy, ArviZ and GetDist; name it in HBM_PYTHON")
	}
	var folders []string
	var fits []*result.Posterior
	for _, source := range models {
		model, err := hbm.Parse("fixed_param = 1,\n# diag_e.hbm", []byte(source), hbm.Config{})
		if err != nil {
			t.Fatal(err)
		}
		dir := t.TempDir()
		run, err := model.Run(t.Context(), hbm.Options{Out: dir})
		if err != nil {
			t.Fatal(err)
		}
		for i, r := range run.Results {
			fit := r.(*result.Posterior)
			fits, folders = append(fits, fit), append(folders, filepath.Join(dir, "draws", fmt.Sprint(i+1, "-", fit.Likelihood)))
		}
	}
	cmd, messages := exec.Command(python, append([]string{"testdata/read.py"}, folders...)...), &bytes.Buffer{}
	cmd.Stderr = messages
	text, err := cmd.Output()
	var readings []reading
	if err != nil || json.Unmarshal(text, &readings) != nil || len(readings) != len(fits) {
		t.Fatalf("%v\n%s%s", err, text, messages)
	}
	for i, fit := range fits {
		compare(t, fit, readings[i])
	}
	if lower := readings[0].Lower; lower["beta.1"] != nil || lower["sd_y"] == nil || *lower["sd_y"] != 0 {
		t.Errorf("GetDist has the lower bounds %v", lower)
	}
	if got, want := readings[0].ArviZ["line[5]"], float64(fits[0].Curves["line"].Mean[4]); math.Abs(got-want) > 0.01 {
		t.Errorf("the end of the curve has the mean %v, want %v", got, want)
	}
}

func compare(t *testing.T, fit *result.Posterior, got reading) {
	if got.Chains != 4 || got.Draws != 100 {
		t.Errorf("%d chains of %d draws were read", got.Chains, got.Draws)
	}
	for _, name := range fit.Names {
		var even, all, count float64
		for _, chain := range fit.Draws[name] {
			for i, x := range chain {
				if all, count = all+x, count+1; i < got.Draws {
					even += x / float64(got.Chains*got.Draws)
				}
			}
		}
		name = strings.Replace(name, "lp__", "lp__x", 1)
		dotted := strings.NewReplacer("[", ".", "]", "").Replace(name)
		if math.Abs(got.Stan[name]-even) > 1e-12 || math.Abs(got.ArviZ[name]-even) > 1e-12 || math.Abs(got.GetDist[dotted]-all/count) > 1e-12 {
			t.Errorf("%s has the mean %v, or %v over whole chains, but the readers found %+v", name, even, all/count, got)
		}
	}
}

func TestColumnsAreInStansOrderAndNamesStayText(t *testing.T) {
	fit := &result.Posterior{Likelihood: "../x", Names: []string{"m[1,1]", "m[1,2]", "m[2,1]", "m[2,2]", "=a,b\n", "-a b*"}, Draws: map[string][][]float64{}}
	for i, name := range fit.Names {
		fit.Draws[name] = [][]float64{{float64(i)}}
	}
	text := string(draws.Files(&result.Run{Results: []result.Result{fit}})["draws/1----x/chain-1.csv"])
	if !strings.Contains(text, "energy__,m.1.1,m.2.1,m.1.2,m.2.2,_a_b_,_a_b_x\n") || !strings.Contains(text, ",0,2,1,3,4,5\n") {
		t.Error(text)
	}
}
