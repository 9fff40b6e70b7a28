package task

import (
	"context"
	"errors"
	"slices"

	"github.com/hbm-lang/hbm/runtime/result"
	"github.com/hbm-lang/hbm/runtime/work"
)

// sweep carries out a run statement point by point. No point's result depends on those before it, so shards
// can each take some.
func (r *Runner) sweep(ctx context.Context, index int) (results []result.Result, err error) {
	statement := r.Model.Runs[index]
	t := tasks[slices.IndexFunc(tasks, func(t *task) bool { return t.Name == statement.Task })]
	points, err := r.points(index)
	if err != nil {
		return nil, err
	}
	r.revisits = len(points) > 1 || t == coverageTask
	for i, p := range points {
		if !r.Pool.Begin(work.Part{Statement: index, Point: i, Points: len(points), Prepared: t == coverageTask}) {
			continue
		}
		p.fitter = nil
		for _, engine := range r.engines {
			engine.Rewind()
		}
		more, err := t.run(ctx, statement, p)
		switch {
		case r.Pool.Divided() && (err == nil || errors.Is(err, work.ErrShareDone)):
			r.engines = nil // their draws have gaps
		case err != nil:
			return nil, err
		case len(results) == 0 || !join(results[len(results)-1], more[0]):
			results = append(results, more...)
		}
	}
	return results, nil
}

// join adds the result of a further point to that of a sweep, if the task gives one result for all its points
// and one set of names serves both.
func join(sweep, next result.Result) bool {
	switch sweep := sweep.(type) {
	case *result.Moments:
		next := next.(*result.Moments)
		shared := min(len(sweep.Names), len(next.Names))
		if !slices.Equal(sweep.Params, next.Params) || !slices.Equal(sweep.Names[:shared], next.Names[:shared]) {
			return false
		}
		if sweep.Points = append(sweep.Points, next.Points...); next.Points[0].Draws > 0 {
			sweep.Method = next.Method
		}
		sweep.Names = append(sweep.Names, next.Names[shared:]...)
	case *result.Fisher:
		next := next.(*result.Fisher)
		if !slices.Equal(sweep.Params, next.Params) {
			return false
		}
		sweep.Points = append(sweep.Points, next.Points...)
	case *result.Coverage:
		next := next.(*result.Coverage)
		sweep.Points = append(sweep.Points, next.Points...)
		sweep.Likelihoods, sweep.Names = union(sweep.Likelihoods, next.Likelihoods...), union(sweep.Names, next.Names...)
	default:
		return false
	}
	return true
}
