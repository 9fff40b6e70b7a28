package task

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/data"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/prior"
)

// variant is the model under one choice of its constants, with what has been read and fitted for it.
type variant struct {
	*plan.Model
	runner *Runner
	set    *data.Set // the data file, or the design of a simulation
	space  *prior.Space
	fitter *posterior.Fitter // of the data file
}

var errNoData = errors.New(`the model has no data; add data "file.csv" or data simulate(…), or pass --data`)

func (r *Runner) variant(constants map[string]*ir.Node) (v *variant, err error) {
	key := ""
	for _, name := range slices.Sorted(maps.Keys(constants)) {
		key += fmt.Sprint(name, constants[name].Shape, constants[name].Fold())
	}
	if v = r.variants[key]; v != nil {
		return v, nil
	}
	model := r.Model
	if len(constants) > 0 {
		if model, err = model.Vary(ir.Variation{Constants: constants}); err != nil {
			return nil, err
		}
	}
	if r.variants == nil {
		r.variants = map[string]*variant{}
	}
	r.variants[key] = &variant{Model: plan.New(model), runner: r}
	return r.variants[key], nil
}

// simulation returns the data statement if the data are simulated, and nil otherwise.
func (r *Runner) simulation(model *ir.Model) *ir.Data {
	if r.DataName == "" && model.Data != nil && model.Data.Simulate {
		return model.Data
	}
	return nil
}

// file returns the data file or the design of a simulation, or nil if there is neither. A design need
// not hold the inputs that are set.
func (v *variant) file(set map[string]*ir.Setting) (*data.Set, error) {
	name := v.runner.DataName
	if name == "" && v.Data != nil {
		name = v.Data.Path
	}
	if v.set != nil || name == "" {
		return v.set, nil
	}
	schema, err := v.Schema()
	if err != nil {
		return nil, err
	}
	if v.runner.simulation(v.Model.Model) == nil {
		v.set, err = v.runner.Read(name, schema)
		return v.set, err
	}
	unit, _ := v.Unit(0)
	wanted, positions := data.Schema{GroupBy: schema.GroupBy}, []int{}
	for i, in := range unit.Inputs {
		if set[in.Name] == nil {
			wanted.Inputs, positions = append(wanted.Inputs, schema.Inputs[i]), append(positions, i)
		}
	}
	layout, err := v.runner.Read(name, wanted)
	if err != nil {
		return nil, err
	}
	read := layout.Inputs
	layout.Count, layout.Inputs = layout.Units(), make([][][]float64, len(unit.Inputs))
	for k, i := range positions {
		layout.Inputs[i] = read[k]
	}
	return layout, nil
}

// newFitter returns a fitter for some data.
func (v *variant) newFitter(d *design.Design) (f *posterior.Fitter, err error) {
	if v.space == nil {
		v.space, err = prior.New(v.Model)
	}
	r := v.runner
	return &posterior.Fitter{Design: d, Space: v.space, Engine: r.engine(), Pool: r.Pool, Seed: r.Seed}, err
}

// fileDesign returns the data file, sorted.
func (v *variant) fileDesign() (*design.Design, error) {
	set, err := v.file(nil)
	if err != nil {
		return nil, err
	}
	if set == nil {
		return nil, errNoData
	}
	d, err := design.New(v.Model, set)
	seen := func(c *design.Cohort) bool { return c.Present == nil || slices.Contains(c.Present, 1) }
	if err == nil && !slices.ContainsFunc(d.Cohorts, seen) {
		return nil, fmt.Errorf("%s: there is nothing to fit: every observed value is missing, or left out by \"if\"", set.Name)
	}
	return d, err
}

// fileFitter returns the fitter of the data file.
func (v *variant) fileFitter() (*posterior.Fitter, error) {
	if v.fitter != nil {
		return v.fitter, nil
	}
	d, err := v.fileDesign()
	if err == nil {
		v.fitter, err = v.newFitter(d)
	}
	return v.fitter, err
}
