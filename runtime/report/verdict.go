package report

import (
	"fmt"
	"math"
	"slices"

	"gonum.org/v1/gonum/stat/distuv"

	"github.com/hbm-lang/hbm/runtime/result"
)

// Verdict says in plain sentences how far a posterior can be trusted.
func Verdict(r *result.Posterior) (sentences []string) {
	switch r.Likelihood {
	case "exact":
		sentences = append(sentences, "The likelihood is exact, so nothing is lost to a surrogate.")
	case "calibrated":
		worst, level := r.Params[0], float64(r.Level)
		coverage := func(name string) float64 { return float64(r.Calibration.SurrogateCoverage[name]) }
		for _, name := range r.Params {
			if misjudged(coverage(name), level) > misjudged(coverage(worst), level) {
				worst = name
			}
		}
		sentences = append(sentences, surrogateVerdict(coverage(worst), level, forName(worst, len(r.Params)))+".")
	default:
		sentences = append(sentences, `This is the Gaussian surrogate alone. Unless the observations are normal, its intervals may be too narrow or too wide; likelihood = "calibrated" corrects them.`)
	}
	sentences = slices.Concat(sentences, checkSentences(r), gridSentences(r), measureSentences(r))
	modes := 0
	for _, mass := range r.Sampler.ModeMasses {
		if mass > 0.01 {
			modes++
		}
	}
	if modes > 1 {
		sentences = append(sentences, fmt.Sprintf("The posterior has %d modes, so its mean may lie between them.", modes))
	}
	if r.Sampler.Method == "nuts" && len(r.Names) > 0 {
		ess, rHat := math.Inf(1), 0.0
		for _, s := range r.Summary {
			if s.ESSBulk.IsFinite() && s.RHat.IsFinite() {
				ess, rHat = min(ess, float64(s.ESSBulk)), max(rHat, float64(s.RHat))
			}
		}
		sentences = append(sentences, fmt.Sprintf("%d chains gave %d draws: at least %.0f effective, R̂ at most %.3f, %s.",
			r.Sampler.Chains, r.Sampler.Draws, ess, rHat, count(r.Sampler.Divergences, "divergence")))
	}
	return sentences
}

func forName(name string, params int) string {
	if params == 1 {
		return ""
	}
	return " for " + name
}

func halfWidth(level float64) float64 { return distuv.UnitNormal.Quantile((1 + level) / 2) }

// misjudged returns by what factor, on a log scale, an interval with this coverage has the wrong width.
func misjudged(coverage, level float64) float64 {
	return math.Abs(math.Log(halfWidth(coverage) / halfWidth(level)))
}

func surrogateVerdict(coverage, level float64, subject string) string {
	const fair = 0.05
	judgement := "is overconfident"
	switch {
	case misjudged(coverage, level) < fair:
		judgement = "is about right"
	case coverage > level:
		judgement = "is too cautious"
	}
	about := "about "
	if coverage > 0.9995 {
		about = ""
	}
	return fmt.Sprintf("The Gaussian surrogate %s: its %.4g%% interval%s would cover %s%s of the time", judgement, 100*level, subject, about, percent(coverage))
}
