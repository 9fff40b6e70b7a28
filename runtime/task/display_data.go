package task

import (
	"cmp"
	"context"
	"math"
	"slices"
	"strconv"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/data"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/summary"
)

const (
	// displayCost is the work, in operations, that one figure's simulation should have.
	displayCost = 2e9
	// manyUnits is enough plain units for a histogram.
	manyUnits = 20
	// The most units, observed columns and points of a series that are shown.
	shownUnits, shownColumns, shownPoints = 12, 12, 300
)

// predictor simulates some of the data's units again, under draws of the posterior.
type predictor struct {
	*fitRequest
	fit *posterior.Fit
	set *data.Set
	// affordable is the number of units that one figure may simulate.
	affordable int
	// columns and inputs name the columns of the set.
	columns, inputs []string
}

func (q *fitRequest) addPredictions(ctx context.Context, fit *posterior.Fit, out *result.Posterior) error {
	d := q.fitter.Design
	forward, err := d.Cohorts[len(d.Cohorts)-1].Unit.Forward()
	if err != nil {
		return err
	}
	schema, err := q.Schema()
	if err != nil {
		return err
	}
	p := predictor{q, fit, d.Set, int(displayCost / simulate.Cost(forward.Sample)), columnNames(schema.Observed), columnNames(schema.Inputs)}
	if q.GroupBy != "" {
		out.Series, err = p.downRows(ctx)
		return err
	}
	if d.Units() >= manyUnits {
		if out.Marginals, err = p.marginals(ctx); err != nil {
			return err
		}
	}
	switch differ := d.Cohorts[0].Cases > 1; {
	case d.Units() < manyUnits && len(p.columns) > max(d.Units(), 2), len(p.columns) > shownColumns:
		out.Series, err = p.alongEntries(ctx)
	case d.Units() < manyUnits || differ:
		out.Series, err = p.acrossUnits(ctx)
	}
	return err
}

func columnNames(variables []data.Variable) (names []string) {
	for _, v := range variables {
		if v.Width == 1 {
			names = append(names, v.Name)
		} else {
			names = append(names, plan.EntryNames(v.Name, ir.Shape{ir.List(v.Width)})...)
		}
	}
	return names
}

// replicate simulates the units of a set that many times. It returns [column][row][replicate], without the
// entries that are missing or do not count.
func (p predictor) replicate(ctx context.Context, set *data.Set, times int) ([][][]float64, error) {
	d, err := design.New(p.Model, set)
	if err != nil {
		return nil, err
	}
	thetas, err := p.someThetas(p.fit, times)
	if err != nil {
		return nil, err
	}
	pool := p.runner.Pool
	replicates, err := pool.Each(ctx, "simulating the fitted model", len(thetas), func(i int) ([]float64, error) {
		again, err := simulate.Observe(ctx, pool.Inner(), d, thetas[i], random.Key(p.runner.Seed, "display", uint64(i)))
		if err != nil {
			return nil, err
		}
		return slices.Concat(slices.Concat(again.Set.Observed...)...), nil
	})
	cells := make([][]float64, len(p.columns)*set.Count)
	for _, values := range replicates {
		for i, x := range values {
			if !math.IsNaN(x) {
				cells[i] = append(cells[i], x)
			}
		}
	}
	return slices.Collect(slices.Chunk(cells, set.Count)), err
}

// marginals pools each column over the units.
func (p predictor) marginals(ctx context.Context) (marginals []result.Marginal, err error) {
	total := min(max(p.affordable, 1000), 20_000, 1+4_000_000/len(p.columns))
	set := p.set.Pick(spaced(p.set.Units(), max(total/10, manyUnits)))
	predicted, err := p.replicate(ctx, set, max(min(total/set.Count, 400), 1))
	if err != nil {
		return nil, err
	}
	observed := slices.Concat(p.set.Observed...)
	for _, k := range spaced(len(p.columns), shownColumns) {
		marginals = append(marginals, result.Marginal{Name: p.columns[k], Data: observed[k], Predicted: slices.Concat(predicted[k]...)})
	}
	return marginals, nil
}

// prediction is an observed value with its predictive interval, which is NaN if the value is missing or does
// not count.
type prediction struct{ seen, lower, middle, upper float64 }

// predict returns the data of at most that many units, and their predictions as [column][row].
func (p predictor) predict(ctx context.Context, most int) (*data.Set, [][]prediction, error) {
	const fewest, plenty = 100, 1000
	from, to := p.set.Rows(0)
	affordable := min(p.affordable, 4_000_000/(len(p.columns)*max(to-from, 1)))
	set := p.set.Pick(spaced(p.set.Units(), min(most, max(affordable/fewest, 4))))
	replicates, err := p.replicate(ctx, set, min(max(affordable/set.Units(), fewest), plenty))
	if err != nil {
		return nil, nil, err
	}
	predictions := make([][]prediction, len(p.columns))
	for k, column := range slices.Concat(set.Observed...) {
		for row, draws := range replicates[k] {
			_, lower, upper := summary.Interval(draws, p.level)
			_, middle, _ := summary.Interval(draws, 0)
			predictions[k] = append(predictions[k], prediction{column[row], lower, middle, upper})
		}
	}
	return set, predictions, nil
}

// series puts the predictions that exist in order of x.
func series(s result.Series, x []float64, predictions []prediction) []result.Series {
	order := slices.DeleteFunc(spaced(len(x), len(x)), func(i int) bool { return math.IsNaN(predictions[i].middle) })
	if len(order) == 0 {
		return nil
	}
	slices.SortStableFunc(order, func(i, k int) int { return cmp.Compare(x[i], x[k]) })
	for _, i := range spaced(len(order), shownPoints) {
		at := predictions[order[i]]
		s.X, s.Data = append(s.X, x[order[i]]), append(s.Data, at.seen)
		s.Lower, s.Middle, s.Upper = append(s.Lower, at.lower), append(s.Middle, at.middle), append(s.Upper, at.upper)
	}
	return []result.Series{s}
}

// counting returns 1, …, n.
func counting(n int) []float64 {
	x := make([]float64, n)
	for i := range x {
		x[i] = float64(i + 1)
	}
	return x
}

func countDistinct(values []float64) int {
	return len(slices.Compact(slices.Sorted(slices.Values(values))))
}

// downRows shows each of a few grouped units, against the input that takes the most values within them.
func (p predictor) downRows(ctx context.Context) (all []result.Series, err error) {
	columns := spaced(len(p.columns), shownColumns)
	set, predictions, err := p.predict(ctx, shownUnits/len(columns))
	if err != nil {
		return nil, err
	}
	input, most := "row", set.Units()
	var along []float64
	for i, column := range slices.Concat(set.Inputs...) {
		values := 0
		for u := range set.Units() {
			from, to := set.Rows(u)
			values += countDistinct(column[from:to])
		}
		if values > most {
			input, along, most = p.inputs[i], column, values
		}
	}
	for u := range set.Units() {
		from, to := set.Rows(u)
		x := counting(to - from)
		if along != nil {
			x = along[from:to]
		}
		for _, k := range columns {
			all = append(all, series(result.Series{Unit: p.GroupBy + " " + set.Labels[u], Input: input, Name: p.columns[k]}, x, predictions[k][from:to])...)
		}
	}
	return all, nil
}

// alongEntries shows each of a few units that observe a long vector.
func (p predictor) alongEntries(ctx context.Context) (all []result.Series, err error) {
	set, predictions, err := p.predict(ctx, shownUnits/4)
	if err != nil {
		return nil, err
	}
	for row, u := range spaced(p.set.Units(), set.Units()) {
		entries := make([]prediction, len(predictions))
		for k, column := range predictions {
			entries[k] = column[row]
		}
		unit := result.Series{Unit: "unit " + strconv.Itoa(u+1), Input: "entry", Counted: true, Name: p.columns[0] + " … " + p.columns[len(p.columns)-1]}
		all = append(all, series(unit, counting(len(entries)), entries)...)
	}
	return all, nil
}

// acrossUnits shows plain units against their one input that varies or, for several, their predicted medians.
func (p predictor) acrossUnits(ctx context.Context) (all []result.Series, err error) {
	set, predictions, err := p.predict(ctx, shownPoints)
	if err != nil {
		return nil, err
	}
	input, x, varying := "unit", counting(set.Count), 0
	for i, column := range slices.Concat(set.Inputs...) {
		if set.Count >= manyUnits && countDistinct(column) > 1 {
			input, x, varying = p.inputs[i], column, varying+1
		}
	}
	for k, column := range slices.Concat(set.Observed...) {
		if set.Count >= manyUnits && countDistinct(column) <= 2 {
			continue // an interval for yes or no says nothing
		}
		if varying > 1 {
			input, x = "predicted "+p.columns[k], nil
			for _, at := range predictions[k] {
				x = append(x, at.middle)
			}
		}
		all = append(all, series(result.Series{Input: input, Counted: varying == 0, Name: p.columns[k]}, x, predictions[k])...)
	}
	return all, nil
}
