package figures

import (
	"slices"

	"github.com/hbm-lang/hbm/runtime/result"
)

// Fits is the posteriors for one data set, the most trustworthy first.
type Fits []*result.Posterior

func trust(likelihood string) int {
	return slices.Index([]string{"exact", "calibrated", "surrogate", "bvm"}, likelihood)
}

// ByDataSet groups consecutive posteriors that have the same data and differ in their likelihood. A calibrated
// posterior brings the surrogate's own with it.
func ByDataSet(posteriors []*result.Posterior) (sets []Fits) {
	for _, r := range posteriors {
		if n := len(sets) - 1; n < 0 || sets[n].has(r.Likelihood) || !sameData(sets[n][0], r) {
			sets = append(sets, nil)
		}
		sets[len(sets)-1] = append(sets[len(sets)-1], r)
	}
	for i, fits := range sets {
		for _, r := range fits {
			if r.Calibration != nil && r.Calibration.Alone != nil && !fits.has("surrogate") {
				sets[i] = append(fits, r.Calibration.Alone)
			}
		}
		slices.SortStableFunc(sets[i], func(a, b *result.Posterior) int { return trust(a.Likelihood) - trust(b.Likelihood) })
	}
	return sets
}

func sameData(a, b *result.Posterior) bool {
	return a.Units == b.Units && a.Level == b.Level && slices.EqualFunc(a.At, b.At, func(s, t result.Setting) bool {
		return s.Name == t.Name && s.Law == t.Law && slices.Equal(s.Values, t.Values)
	})
}

func (f Fits) has(likelihood string) bool {
	return slices.ContainsFunc(f, func(r *result.Posterior) bool { return r.Likelihood == likelihood })
}

// Label tells the data set from the others of a run.
func (f Fits) Label() string {
	if swept := Swept(f[0].At); len(swept) > 0 {
		return swept.String()
	}
	return f[0].At.String()
}

// limitOf returns the place of a parameter in a posterior's normal limit, or −1.
func limitOf(r *result.Posterior, name string) int {
	if r.Limit == nil || len(r.Limit.Mean) != len(r.Params) {
		return -1
	}
	return slices.Index(r.Params, name)
}
