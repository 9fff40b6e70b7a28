package task

import (
	"context"
	"fmt"
	"slices"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// point is one combination of the values in an at clause.
type point struct {
	*variant
	// settings each have one value or a law. Those of the run statement come first, and own counts them;
	// the rest come from data simulate.
	settings []*ir.Setting
	own      int
	swept    []bool
}

// points returns the combinations of a run statement, its first name slowest. For −1 it returns the one
// point that the data statement describes.
func (r *Runner) points(run int) ([]*point, error) {
	clauseOf := func(model *ir.Model) []*ir.Setting {
		if run < 0 {
			return nil
		}
		return model.Runs[run].At
	}
	combinations := [][]int{nil}
	for _, s := range clauseOf(r.Model) {
		var longer [][]int
		for _, picks := range combinations {
			for i := range max(len(s.Values), 1) {
				longer = append(longer, append(slices.Clone(picks), i))
			}
		}
		combinations = longer
	}
	var points []*point
	for _, picks := range combinations {
		constants := map[string]*ir.Node{}
		for _, s := range r.pick(r.Model, clauseOf(r.Model), picks).settings {
			if s.Target == ir.SetsConst {
				constants[s.Name] = s.Values[0]
			}
		}
		v, err := r.variant(constants)
		if err != nil {
			return nil, err
		}
		p := r.pick(v.Model.Model, clauseOf(v.Model.Model), picks)
		p.variant = v
		points = append(points, p)
	}
	return points, nil
}

func (r *Runner) pick(model *ir.Model, clause []*ir.Setting, picks []int) *point {
	p := &point{own: len(clause)}
	for i, s := range clause {
		one := *s
		if s.Law == nil {
			one.Values = s.Values[min(picks[i], len(s.Values)-1):][:1]
		}
		p.settings, p.swept = append(p.settings, &one), append(p.swept, len(s.Values) > 1)
	}
	if simulation := r.simulation(model); simulation != nil {
		for _, s := range simulation.At {
			if p.setting(s.Name) == nil {
				p.settings, p.swept = append(p.settings, s), append(p.swept, false)
			}
		}
	}
	return p
}

func (p *point) setting(name string) *ir.Setting {
	if i := slices.IndexFunc(p.settings, func(s *ir.Setting) bool { return s.Name == name }); i >= 0 {
		return p.settings[i]
	}
	return nil
}

// simulates reports whether the point stands for simulated data, and not for the data file as it is.
func (p *point) simulates() bool {
	return p.runner.simulation(p.Model.Model) != nil ||
		slices.ContainsFunc(p.settings, func(s *ir.Setting) bool { return s.Target != ir.SetsConst })
}

// theta returns the parameters. Those that are not set come from the estimate for the data file.
func (p *point) theta(ctx context.Context) ([]float64, error) {
	var theta, estimate []float64
	for _, b := range p.Blocks {
		if s := p.setting(b.Param.Name); s != nil {
			value, err := coordinates(b, s)
			if err != nil {
				return nil, err
			}
			theta = append(theta, value...)
			continue
		}
		if p.runner.simulation(p.Model.Model) != nil || p.Data == nil && p.runner.DataName == "" {
			return nil, fmt.Errorf("%s: %s has no value, and there is no data file to estimate it from; give it one with \"at %[2]s = …\"", b.Param.Place, b.Param.Name)
		}
		if estimate == nil {
			fitter, err := p.fileFitter()
			if err != nil {
				return nil, err
			}
			if estimate, err = fitter.Estimate(ctx, posterior.Auto); err != nil {
				return nil, err
			}
		}
		theta = append(theta, b.Of(estimate)...)
	}
	return theta, nil
}

func coordinates(b plan.Block, s *ir.Setting) ([]float64, error) {
	value := s.Values[0]
	if chart := b.Param.Law.Chart; chart != nil {
		value = chart.Coordinates(value)
	}
	values := value.Expand(b.Leaf.Shape...).Fold()
	if !ir.Finite(values...) {
		return nil, fmt.Errorf("%s: this value of %s is not one that %s can take", s.Place, s.Name, b.Param.Law.Describe())
	}
	return values, nil
}

// layout returns the units that the point describes. Their number is 0 if nothing gives it.
func (p *point) layout() (l simulate.Layout, err error) {
	l.Inputs = map[string]*ir.Setting{}
	for _, s := range p.settings {
		if s.Target == ir.SetsInput {
			l.Inputs[s.Name] = s
		}
	}
	if l.Base, err = p.file(l.Inputs); err != nil {
		return l, err
	}
	if l.Base != nil {
		l.Units = l.Base.Units()
	}
	if simulation := p.runner.simulation(p.Model.Model); simulation != nil {
		if l.Rows = simulation.Rows; simulation.Units > 0 {
			l.Units = simulation.Units
		}
	}
	if s := p.setting("units"); s != nil && s.Target == ir.SetsUnits {
		l.Units = int(s.Values[0].Fold()[0])
	}
	return l, nil
}

// simulated returns a data set that is drawn at the point, and the truth.
func (p *point) simulated(ctx context.Context) (d *design.Design, theta []float64, err error) {
	if theta, err = p.theta(ctx); err != nil {
		return nil, nil, err
	}
	layout, err := p.layout()
	if err != nil {
		return nil, nil, err
	}
	if layout.Units == 0 {
		return nil, nil, fmt.Errorf("the number of units is not given; add \"units = …\" to the at clause")
	}
	lower, upper := p.Bounds()
	for i, value := range theta {
		if value < lower[i] || value > upper[i] {
			p.runner.warnf("the data are simulated at %s = %g, which its prior rules out", p.Names[i], value)
		}
	}
	key := random.Key(p.runner.Seed, "data")
	if d, err = layout.Design(p.Model, key, false); err == nil {
		d, err = simulate.Observe(ctx, p.runner.Pool, d, theta, key)
	}
	return d, theta, err
}

// at lists the run statement's own settings, then the other parameters, then the other inputs.
func (p *point) at(theta []float64) result.At {
	var at result.At
	add := func(s result.Setting) {
		if !slices.ContainsFunc(at, func(t result.Setting) bool { return t.Name == s.Name }) {
			at = append(at, s)
		}
	}
	addSettings := func(from, to int) {
		for i, s := range p.settings[from:to] {
			if s.Law != nil {
				add(result.Setting{Name: s.Name, Law: s.Law.Name})
			} else {
				add(settingOf(s.Name, s.Values[0].Shape, s.Values[0].Fold(), p.swept[from+i]))
			}
		}
	}
	addSettings(0, p.own)
	for _, b := range p.Blocks {
		if theta != nil && (b.Param.Law.Chart == nil || p.setting(b.Param.Name) == nil) {
			add(settingOf(b.Leaf.Op.Name(), b.Leaf.Shape, b.Of(theta), false))
		}
	}
	addSettings(p.own, len(p.settings))
	return at
}

func settingOf(name string, shape ir.Shape, values []float64, swept bool) result.Setting {
	return result.Setting{Name: name, Values: result.VectorOf(values), IsList: len(shape) > 0, Swept: swept}
}
