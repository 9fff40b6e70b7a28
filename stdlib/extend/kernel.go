package extend

import (
	"fmt"
	"math"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/hbm-lang/hbm/ir"
)

// Kernel calls the operator once for each lane.
func (o *op) Kernel(lanes ir.Lanes) ir.Kernel {
	callers := make([]*caller, max(1, min(o.operator.Parallel, lanes.Count)))
	for i := range callers {
		callers[i] = &caller{o.worker(), o.arrays(), make([]float64, o.signature.Result.Size()), lanes.Count}
	}
	return func(out []float64, args [][]float64) error {
		var next atomic.Int64
		var helpers errgroup.Group
		for _, c := range callers[1:] {
			helpers.Go(func() error { return c.drain(&next, out, args) })
		}
		err := callers[0].drain(&next, out, args)
		if other := helpers.Wait(); err == nil {
			err = other
		}
		if err != nil {
			return fmt.Errorf("%s: %w", o.operator.Name, err)
		}
		return nil
	}
}

// arrays returns room for one draw of the arguments.
func (o *op) arrays() []Array {
	arrays := make([]Array, len(o.signature.Args))
	for i, shape := range o.signature.Args {
		arrays[i] = Array{shape, make([]float64, shape.Size())}
	}
	return arrays
}

// caller is the workspace of one goroutine.
type caller struct {
	draw   draw
	args   []Array
	result []float64
	lanes  int
}

// drain computes lanes until none is left, or one has failed.
func (c *caller) drain(next *atomic.Int64, out []float64, args [][]float64) error {
	err := safely(func() error {
		for lane := int(next.Add(1)) - 1; lane < c.lanes; lane = int(next.Add(1)) - 1 {
			if err := c.compute(lane, out, args); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		next.Store(int64(c.lanes))
		return fmt.Errorf("%w, for the arguments %s", err, excerpt(c.args))
	}
	return nil
}

func (c *caller) compute(lane int, out []float64, args [][]float64) error {
	usable := true
	for i, arg := range c.args {
		for k := range arg.Data {
			arg.Data[k] = args[i][k*c.lanes+lane]
		}
		usable = usable && ir.Finite(arg.Data...)
	}
	clear(c.result)
	if !usable {
		for k := range c.result {
			c.result[k] = math.NaN()
		}
	} else if err := c.draw(c.result, c.args); err != nil {
		return err
	}
	for k, v := range c.result {
		out[k*c.lanes+lane] = v
	}
	return nil
}

// excerpt shows the first entries of each argument.
func excerpt(args []Array) string {
	const shown = 6
	text := ""
	for _, arg := range args {
		text += fmt.Sprintf(" %.6g", arg.Data[:min(shown, len(arg.Data))])
		if len(arg.Data) > shown {
			text = text[:len(text)-1] + " …]"
		}
	}
	return text[1:]
}
