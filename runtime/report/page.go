package report

import (
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/runtime/report/figures"
	"github.com/hbm-lang/hbm/runtime/result"
)

// The most data sets of a sweep that get their own figures, and the most estimates in a verdict.
const mostDetailed, mostAnswers = 6, 8

// addResults gives each result a section, except that consecutive posteriors share theirs.
func (d *document) addResults(results []result.Result) {
	var posteriors []*result.Posterior
	for _, r := range results {
		if r, is := r.(*result.Posterior); is {
			posteriors = append(posteriors, r)
			continue
		}
		d.addPosteriors(figures.ByDataSet(posteriors))
		posteriors = nil
		switch r := r.(type) {
		case *result.Moments:
			d.addMoments(r)
		case *result.Fisher:
			d.addFisher(r)
		case *result.Coverage:
			d.addCoverage(r)
		}
	}
	d.addPosteriors(figures.ByDataSet(posteriors))
}

func (d *document) addMoments(r *result.Moments) {
	subject := "Moments" + fixedAt(r.Points[0].At)
	d.Findings = append(d.Findings, finding{Subject: subject, Sentences: []string{"Method: " + r.Points[0].Method + "."}})
	s := d.section(subject)
	draw(d, s, r, figures.Moments)
	s.add(momentsGrid(r))
}

func (d *document) addFisher(r *result.Fisher) {
	subject := "Information" + fixedAt(r.Points[0].At)
	d.Findings = append(d.Findings, finding{Subject: subject, Sentences: FisherVerdict(r)})
	s := d.section(subject)
	if method := r.Points[0].Method; method != "" {
		s.Notes = append(s.Notes, "Moments: "+method+".")
	}
	draw(d, s, r, figures.Informations)
	s.add(fisherGrid(r))
}

func (d *document) addCoverage(r *result.Coverage) {
	subject := "Coverage over " + count(r.Replicates, "simulated data set") + fixedAt(r.Points[0].At)
	d.Findings = append(d.Findings, finding{Subject: subject, Sentences: coverageVerdict(r)})
	s := d.section(subject)
	draw(d, s, r, figures.Calibration, figures.CoverageSweep)
	s.add(coverageGrid(r))
}

// fixedAt returns the settings that a whole sweep shares, to end a heading.
func fixedAt(at result.At) string {
	if at = slices.DeleteFunc(slices.Clone(at), func(s result.Setting) bool { return s.Swept }); len(at) > 0 {
		return ", at " + at.String()
	}
	return ""
}

func (d *document) addPosteriors(sets []figures.Fits) {
	if len(sets) == 0 {
		return
	}
	s := d.section("Posterior")
	draw(d, s, sets, figures.Densities)
	s.add(posteriorGrid(sets))
	if len(sets) > mostDetailed {
		s.Notes = append(s.Notes, fmt.Sprintf("The first %d of these %d data sets have figures of their own.", mostDetailed, len(sets)))
	}
	for i, fits := range sets {
		d.Findings = append(d.Findings, posteriorFinding(fits))
		if i >= mostDetailed {
			continue
		}
		if len(sets) > 1 {
			s = d.section("The fit at " + fits.Label())
		}
		best := fits[0]
		for _, reason := range best.Undrawn {
			s.Notes = append(s.Notes, "There is no figure of "+reason+".")
		}
		draw(d, s, fits, figures.Corner)
		draw(d, s, best, figures.Curves, figures.Units, figures.Predictions, figures.Histograms, figures.Residuals)
		if i == 0 {
			draw(d, s, best, figures.Latents)
		}
		draw(d, s, best, figures.Chains)
		s.add(outlierGrid(best))
		s.add(samplerGrid(fits))
	}
}

// posteriorFinding gives the answers of the most trustworthy fit, and what calibration says of the surrogate.
func posteriorFinding(fits figures.Fits) finding {
	best := fits[0]
	f := finding{Subject: "Posterior (" + best.Likelihood + "): " + describeData(best), Sentences: Verdict(best)}
	for _, name := range best.Names[:min(len(best.Names), mostAnswers)] {
		s := best.Summary[name]
		f.Answers = append(f.Answers, fmt.Sprintf("%s = %s ± %s, with %.4g%% probability from %s to %s",
			name, within(s.Mean, s.SD), within(s.SD, s.SD), 100*float64(best.Level), within(s.Lower, s.SD), within(s.Upper, s.SD)))
	}
	for _, name := range best.CurveNames[:min(len(best.CurveNames), mostAnswers)] {
		f.Answers = append(f.Answers, fmt.Sprintf("%s lies within ±%s of its mean curve, with %.4g%% probability", name, figure(best.Curves[name].BandRadius), 100*float64(best.Level)))
	}
	if len(fits) > 1 && fits[1].Likelihood == "calibrated" {
		f.Sentences = append(f.Sentences, Verdict(fits[1])[0])
	}
	return f
}
