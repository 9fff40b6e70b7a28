// Package irtest checks that an operator keeps the promises that the compiler relies on.
package irtest

import (
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/ir"
)

const (
	// step is that of the central differences, and of the nudges that make lanes differ.
	step = 1e-4
	// lanes is odd and past two vectors, so that a kernel's body and tail both run.
	lanes = 19
)

// Check tests the node out as a function of the leaves in at, near the values given there: that it
// is finite, that its forward derivative matches central differences, that its reverse derivative is
// the transpose of that, and that lanes do not affect each other. The tolerance is relative to the
// largest entry; 1e-6 suits a smooth operator that is exact to rounding.
func Check(out *ir.Node, at ir.Values, tolerance float64) error {
	c := checker{out, ir.Leaves(^ir.Role(0), out), at, tolerance, rand.New(rand.NewPCG(1, 2))}
	var faults []error
	failure := ir.Try(func() {
		for _, leaf := range c.leaves {
			if len(at[leaf]) != leaf.Shape.Size() {
				ir.Failf("%s needs %d values, and has %d", leaf.Op.Name(), leaf.Shape.Size(), len(at[leaf]))
			}
		}
		for _, leaf := range c.leaves {
			if !leaf.DependsOn(ir.Covariate | ir.Observed) {
				faults = append(faults, c.derivatives(leaf))
			}
			faults = append(faults, c.independence(leaf))
		}
		faults = append(faults, c.independence(c.leaves...))
	})
	return errors.Join(append(faults, failure)...)
}

type checker struct {
	out       *ir.Node
	leaves    []*ir.Node
	at        ir.Values
	tolerance float64
	random    *rand.Rand
}

// evaluate computes n with some leaves changed.
func (c *checker) evaluate(n *ir.Node, changed ir.Values, width int) []float64 {
	values := ir.Values{}
	for _, leaf := range c.leaves {
		values[leaf] = c.at[leaf]
	}
	for leaf, v := range changed {
		values[leaf] = v
	}
	result, err := values.Evaluate(n, width)
	if err != nil {
		ir.Failf("%v", err)
	}
	return result
}

func (c *checker) noise(size int) []float64 {
	values := make([]float64, size)
	for i := range values {
		values[i] = c.random.Float64()*2 - 1
	}
	return values
}

// compare allows an error of the tolerance times the largest entry, or times floor.
func (c *checker) compare(what string, got, want []float64, floor float64) error {
	limit := c.tolerance * max(floats.Norm(want, math.Inf(1)), floor)
	for i := range want {
		if !(math.Abs(got[i]-want[i]) <= limit) {
			return fmt.Errorf("%s: entry %d is %g, and should be %g", what, i, got[i], want[i])
		}
	}
	return nil
}

// derivatives runs two directions at once in each mode, so that rules must carry dimensions through.
func (c *checker) derivatives(leaf *ir.Node) error {
	g, name := leaf.Graph, leaf.Op.Name()
	in, out := leaf.Shape.Size(), c.out.Shape.Size()
	directions := ir.NewDim("direction", 2, ir.Direction)
	seed, cotangent := c.noise(2*in), c.noise(2*out)

	_, tangents := ir.Forward(ir.Substitution{leaf: g.Constant(seed, leaf.Shape.With(directions)...)}, c.out)
	_, gradients := ir.Reverse(c.out, g.Constant(cotangent, c.out.Shape.With(directions)...), leaf)
	if !slices.Equal(tangents[0].Shape, c.out.Shape.With(directions)) || !slices.Equal(gradients[0].Shape, leaf.Shape.With(directions)) {
		return fmt.Errorf("a derivative in %s has the wrong shape", name)
	}
	forward, reverse := c.evaluate(tangents[0], nil, 1), c.evaluate(gradients[0], nil, 1)
	size := floats.Norm(c.evaluate(c.out, nil, 1), math.Inf(1))

	var faults []error
	for k := range 2 {
		v, w, change := seed[k*in:][:in], cotangent[k*out:][:out], forward[k*out:][:out]
		difference := make([]float64, out)
		for _, h := range []float64{step, -step} {
			moved := floats.AddScaledTo(make([]float64, in), c.at[leaf], h, v)
			floats.AddScaled(difference, 1/(2*h), c.evaluate(c.out, ir.Values{leaf: moved}, 1))
		}
		faults = append(faults,
			c.compare("the derivative in "+name, change, difference, size),
			c.compare("the transpose in "+name, []float64{floats.Dot(reverse[k*in:][:in], v)},
				[]float64{floats.Dot(w, change)}, floats.Norm(change, 1)+step*size))
	}
	return errors.Join(faults...)
}

// independence gives the leaves other values in each lane, and compares with one lane at a time.
func (c *checker) independence(leaves ...*ir.Node) error {
	wide, values := ir.Substitution{}, ir.Values{}
	for _, leaf := range leaves {
		wide[leaf] = leaf.Widen(ir.Batch)
		nudged := c.noise(leaf.Shape.Size() * lanes)
		for i, nudge := range nudged {
			if leaf.DependsOn(ir.Covariate | ir.Observed) {
				nudge = 0
			}
			nudged[i] = c.at[leaf][i/lanes] + 100*step*nudge*c.at[leaf][i/lanes]
		}
		values[wide[leaf]] = nudged
	}
	together := c.evaluate(wide.Of(c.out).Expand(ir.Batch), values, lanes)
	for _, lane := range []int{0, lanes / 2, lanes - 1} {
		alone := ir.Values{}
		for _, leaf := range leaves {
			alone[leaf] = column(values[wide[leaf]], lane)
		}
		if err := c.compare(fmt.Sprint("lane ", lane), column(together, lane), c.evaluate(c.out, alone, 1), 0); err != nil {
			return err
		}
	}
	return nil
}

func column(values []float64, lane int) []float64 {
	picked := make([]float64, len(values)/lanes)
	for i := range picked {
		picked[i] = values[i*lanes+lane]
	}
	return picked
}
