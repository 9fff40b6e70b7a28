package report

import (
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/runtime/result"
)

// measureSentences says where the prior of a random measure leads its posterior astray and, in a sweep, how
// near a posterior has come to its normal limit.
func measureSentences(r *result.Posterior) (sentences []string) {
	if r.BvMDistance != nil && slices.ContainsFunc(r.At, func(s result.Setting) bool { return s.Swept }) {
		return []string{fmt.Sprintf("The posterior is %.2g from its normal limit, in total variation.", float64(*r.BvMDistance))}
	}
	m := r.Measure
	if m == nil {
		return nil
	}
	if m.Bias != nil {
		sentences = append(sentences,
			fmt.Sprintf("The discount moves the weight σK/n = %s from the data to the base (%s in %s).",
				figure(*m.Bias), count(m.Distinct, "distinct value"), count(m.Observations, "observation")),
			"For continuous data that bias never shrinks: the posterior is inconsistent, and its intervals and bands do not cover.")
		for _, name := range r.Names[:min(len(r.Names), maxRows)] {
			s := r.CorrectedSummary[name]
			sentences = append(sentences, fmt.Sprintf("Corrected for the bias, %s is %s (%s to %s).",
				name, within(s.Mean, s.SD), within(s.Lower, s.SD), within(s.Upper, s.SD)))
		}
		for _, name := range r.CurveNames {
			sentences = append(sentences, fmt.Sprintf("Corrected for the bias, %s has a band of ±%s.", name, figure(r.Corrected[name].BandRadius)))
		}
	}
	if a := m.Inflation; a != nil && (a[0] != 1 || a[1] != 1) {
		multiple := fmt.Sprintf("%.4g", float64(a[0]))
		if a[1] != a[0] {
			multiple += fmt.Sprintf(" to %.4g", float64(a[1]))
		}
		sentences = append(sentences, fmt.Sprintf(
			"The posterior is inconsistent: for continuous times, %s settles on %s times the true hazard. Only a = 1 is consistent.", m.Name, multiple))
	}
	return sentences
}
