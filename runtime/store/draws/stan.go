package draws

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/hbm-lang/hbm/runtime/result"
)

// The readers of Stan CSV require these comments, and a warm-up of at least 1. Times are written as 0, so that
// the same run gives the same file.
const (
	stanOpening = `# stan_version_major = 2
# stan_version_minor = 36
# stan_version_patch = 0
# hbm_version = %s
# hbm_likelihood = %s
# hbm_sampler = %s
# model = %s_model
# method = sample
#   sample
#     num_samples = %d
#     num_warmup = %d
#     save_warmup = 0
#     thin = 1
#     algorithm = hmc
#       hmc
#         engine = nuts
#           nuts
#             max_depth = 10
#         metric = diag_e
# id = %d
# random
#   seed = %d
lp__,accept_stat__,stepsize__,treedepth__,n_leapfrog__,divergent__,energy__`
	stanAdaptation = `
# Adaptation terminated
# Step size = %g
# Diagonal elements of inverse mass matrix:
# `
	stanClosing = "# \n#  Elapsed Time: 0 seconds (Warm-up)\n#                0 seconds (Sampling)\n#                0 seconds (Total)\n# \n"
)

// stanChain returns one chain as Stan CSV. The readers need chains of one length, so it is cut to the shortest.
func stanChain(run *result.Run, fit *result.Posterior, columns []column, chain int) []byte {
	length, record := len(columns[0].chains[0]), recordOf(fit, chain)
	for _, draws := range columns[0].chains {
		length = min(length, len(draws))
	}
	model := strings.TrimSuffix(filepath.Base(run.Model), filepath.Ext(run.Model))
	text := fmt.Appendf(nil, stanOpening, run.Version, word(fit.Likelihood, "-"), word(fit.Sampler.Method, "-"), word(model, "-"),
		length, max(record.Warmup, 1), chain+1, run.Seed)
	for _, c := range columns {
		text = append(text, ","+c.spelled(".", ".", "")...)
	}
	metric := record.InverseMetric
	if len(metric) == 0 {
		metric = []float64{1}
	}
	text = appendRow(fmt.Appendf(text, stanAdaptation, entry(record.StepSize, 0)), ',', metric)
	var row []float64
	for i := range length {
		row = appendTransition(row[:0], record, i)
		for _, c := range columns {
			row = append(row, c.chains[chain][i])
		}
		text = appendRow(text, ',', row)
	}
	return append(text, stanClosing...)
}

// appendTransition appends the sampler's columns. An independent draw is always accepted, and its energy is
// all potential.
func appendTransition(row []float64, r result.Record, i int) []float64 {
	logDensity := entry(r.LogDensity, i)
	if len(r.AcceptStat) == 0 {
		return append(row, logDensity, 1, 0, 0, 0, 0, -logDensity)
	}
	divergent := 0.0
	if r.Divergent[i] {
		divergent = 1
	}
	return append(row, logDensity, r.AcceptStat[i], r.StepSize[i], float64(r.TreeDepth[i]), float64(r.Leapfrogs[i]), divergent, r.Energy[i])
}
