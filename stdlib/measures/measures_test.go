package measures_test

import (
	"math"
	"testing"

	"github.com/hbm-lang/hbm/stdlib/internal/libtest"
)

func TestLawsAndFieldsAreReadToo(t *testing.T) {
	model := libtest.Model(t, libtest.Statements("let r = [cdf(exponential(2), 1), quantile(exponential(2), 0.5), survival_curve(3)]"), nil)
	libtest.Near(t, "the readings", libtest.Last(model).Fold(), 1e-12, 1-math.Exp(-2), math.Ln2/2, math.Exp(-3))
}

func TestUnsupportedModelsSayWhatIsSupported(t *testing.T) {
	const (
		p, drawn = "param P ~ dirichlet_process(1, normal(0, 1))\n", "unit {\n observe x ~ P\n}\n"
		h, timed = "param H ~ beta_process(t, 1, t)\n", "unit {\n observe time, status ~ survival(cumulative_hazard = H)\n}\n"
		only     = "a random measure must be the only param"
	)
	for source, words := range map[string]string{
		"param m ~ normal(0, 1)\n" + p + drawn:                                                    only,
		p + "unit {\n observe x ~ normal(mean(P), 1)\n}\n":                                        only,
		p + "unit {\n latent e ~ P\n observe x ~ normal(e, 1)\n}\n":                               only,
		"unit {\n observe x ~ dirichlet_process(1, normal(0, 1))\n}\n":                            only,
		h + "unit {\n observe time, s ~ survival(hazard = H)\n}\n":                                only,
		h + "unit {\n input z\n observe time, s ~ survival(cumulative_hazard = H, risk = z)\n}\n": only,
		"param P[2] ~ dirichlet_process(1, normal(0, 1))\n" + drawn:                               "a single param",
		"param m ~ exponential(1)\nparam P ~ dirichlet_process(m, normal(0, 1))\n" + drawn:        "must be constant",
		"param m ~ normal(0, 1)\nparam P ~ dirichlet_process(1, normal(m, 1))\n" + drawn:          "must be constant",
		"param P ~ dirichlet_process(0, normal(0, 1))\n" + drawn:                                  "the mass must be above 0",
		"param P ~ dirichlet_process(1, flat())\n" + drawn:                                        "a proper law",
		"param P ~ pitman_yor(1, 1, normal(0, 1))\n" + drawn:                                      "below 1",
		"param P ~ pitman_yor(0.5, 1, poisson(3))\n" + drawn:                                      "must be continuous",
		"param H ~ beta_process(t, 1, -t)\n" + timed:                                              "rise along t",
		"param H ~ beta_process(t, 0, t)\n" + timed:                                               "above 0",
		p + drawn + "report r = P + 1\n":                                                          "read it with cdf",
		p + drawn + "report r = cdf(P, mean(P))\n":                                                "only at constants",
		p + drawn + "report r = quantile(P, 1)\n":                                                 "below 1",
		p + drawn + "fn f(x) = x - mean(P)\nreport r = expect(P, f)\n":                            "only its argument and constants",
		p + drawn + "data simulate(units = 3) at P = 2\n":                                         "a proper law of one number",
		h + timed + "report r = H[t = 3]\n":                                                       "outside the axis",
	} {
		libtest.Refuses(t, "axis t = interval(0, 2, points = 5)\n"+source, nil, words)
	}
}
