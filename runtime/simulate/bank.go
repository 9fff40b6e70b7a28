package simulate

import (
	"context"
	"errors"
	"maps"
	"slices"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/work"
)

const (
	// maxStored bounds the floats that a bank keeps. Later draws are made again when they are needed.
	maxStored = 4 << 20
	// normalCost is that of a standard normal, and worthStoring the cost for each stored float past
	// which storing pays, in operations.
	normalCost, worthStoring = 12, 40
)

// Bank is an endless sequence of draws of a unit, in replicates. Its features are the random values
// that depend on neither θ nor the inputs; if they are costly it stores them, so that one pass serves
// every θ. Extend must not run alongside other methods.
type Bank struct {
	Unit     *plan.Unit
	Forward  *plan.Forward
	Features *closedform.Features // nil if the signal and its noise level are not random
	Stream   *Stream

	program *lanes.Program          // of the features; nil if they are not stored
	stored  [Replicates][][]float64 // [feature][draw]
	draws   int
	// dominant says that the features are nearly all of a draw's cost, so that shards divide them and not what
	// is computed from them. divided is how far this shard has done its share.
	dominant bool
	divided  int
}

// NewBank returns a bank of Sobol draws, or of plain ones, which it never stores.
func NewBank(unit *plan.Unit, key uint64, quasi bool) (*Bank, error) {
	f, err := unit.Forward()
	if err != nil {
		return nil, err
	}
	b := &Bank{Unit: unit, Forward: f, Stream: NewStream(key, f.Noise, quasi)}
	fixed := ir.Frontier(ir.Random, func(n *ir.Node) bool { return !n.DependsOn(ir.Moving) }, f.Signal, f.NoiseVariance)
	if len(fixed) == 0 {
		return b, nil
	}
	b.Features = closedform.Stack(fixed)
	if quasi && Cost(fixed...) > worthStoring*float64(b.Features.Entry.Len) {
		b.dominant = Cost(fixed...) > max(0.9*Cost(f.Signal), 4*float64(b.Features.Entry.Len*b.Features.Entry.Len))
		b.program, err = lanes.Compile(b.Stream.Wide().Of(b.Features.Join(fixed)))
	}
	return b, err
}

// Tilted returns a bank of weighted draws from a wider law, which stores none.
func (b *Bank) Tilted(tilt *Tilt) *Bank {
	return &Bank{Unit: b.Unit, Forward: b.Forward, Features: b.Features, Stream: b.Stream.with(b.Stream.key, tilt)}
}

// Stores reports whether the bank keeps its features.
func (b *Bank) Stores() bool { return b.program != nil }

// Cost returns the rough number of operations in one draw of the outputs.
func Cost(outputs ...*ir.Node) float64 {
	cost := 1 + ir.Work(ir.Random, outputs...)
	for _, leaf := range ir.Leaves(ir.Noise, outputs...) {
		cost += normalCost * float64(leaf.Shape.Size())
	}
	return cost
}

// Wide returns functions of the unit's noise as values over the batch of draws.
func (b *Bank) Wide(outputs ...*ir.Node) []*ir.Node {
	wide := b.Stream.Wide()
	if b.program != nil {
		maps.Copy(wide, b.Features.Unstack(b.Features.Leaf.Batched()))
	}
	outputs = ir.Substitute(wide, outputs...)
	for i, n := range outputs {
		outputs[i] = n.Expand(ir.Batch)
	}
	return outputs
}

// Extend stores the first draws, over all replicates, as far as there is room.
func (b *Bank) Extend(ctx context.Context, pool *work.Pool, draws int) error {
	return pool.Aside(func() error { return b.store(ctx, pool, draws) }, max(b.draws, b.divided), draws)
}

func (b *Bank) store(ctx context.Context, pool *work.Pool, draws int) error {
	if b.program == nil {
		return nil
	}
	length := b.Features.Entry.Len
	from, room := max(b.draws, b.divided), CeilPower(maxStored/float64(length))/2
	if min(draws, room) <= from || pool.Divisible() && (!b.dominant || draws > room) {
		return nil
	}
	draws = min(draws, room)
	spans := Spans(from, draws, Cost(b.Features.Nodes...), 0)
	results, err := pool.Each(ctx, "simulating", len(spans), func(i int) ([]float64, error) { return b.make(spans[i]) })
	if errors.Is(err, work.ErrShareDone) {
		b.divided = draws
	}
	if err != nil {
		return err
	}
	for i, span := range spans {
		if b.stored[span.Replicate] == nil {
			b.stored[span.Replicate] = make([][]float64, length)
		}
		for k, feature := range b.stored[span.Replicate] {
			b.stored[span.Replicate][k] = append(feature, results[i][k*(span.To-span.From):][:span.To-span.From]...)
		}
	}
	b.draws = draws
	return nil
}

// make computes the features of a span, as [feature][draw].
func (b *Bank) make(span Span) ([]float64, error) {
	m := b.program.Borrow()
	defer m.Release()
	b.Stream.Fork(span.Replicate).Feed(m)
	features, err := m.Collect(span.From, span.To)
	return features[0], err
}

// unstoredRun is how many draws past the stored ones are made at a time.
const unstoredRun = 1024

// Feed makes the members of a machine's batch the draws of the span. The machine runs outputs of Wide.
// Once it has run, the returned function gives any error in making the draws.
func (b *Bank) Feed(m *lanes.Machine, span Span) (reader *Reader, failure func() error) {
	reader = b.Stream.Fork(span.Replicate).Feed(m)
	var err error
	if b.program == nil {
		return reader, func() error { return nil }
	}
	held, features := Span{To: Share(b.draws, span.Replicate)}, b.stored[span.Replicate]
	m.Feed(b.Features.Leaf.Batched(), func(dst []float64, first, width int) {
		if first < held.From || first+width > held.To {
			held = Span{span.Replicate, first, max(first+width, min(first+unstoredRun, span.To))}
			made, failed := b.make(held)
			features, err = slices.Collect(slices.Chunk(made, held.To-held.From)), errors.Join(err, failed)
		}
		for k, feature := range features {
			copy(dst[k*width:][:width], feature[first-held.From:])
		}
	})
	return reader, func() error { return err }
}

// Run feeds the span to a machine and runs it.
func (b *Bank) Run(m *lanes.Machine, span Span, visit func(first, width int)) error {
	_, failure := b.Feed(m, span)
	return errors.Join(m.RunRange(span.From, span.To, visit), failure())
}

// Trace returns the error of the first draw in the span that fails for θ and these inputs. If none does,
// the error blames what, which was computed from the draws.
func (b *Bank) Trace(span Span, theta []float64, inputs ir.Values, unit, what string) error {
	counted := ir.Select(b.Unit.Counted, b.Forward.Sample, b.Unit.Model.Graph.Number(0))
	program, err := lanes.Compile(b.Wide(counted.Sum(b.Unit.Entry))...)
	if err != nil {
		return err
	}
	m, failed := program.Borrow(), -1
	b.Unit.Model.Bind(m, theta)
	m.BindAll(inputs)
	err = b.Run(m, span, func(first, _ int) {
		if lane := ir.FirstNotFinite(m.Output(0)); failed < 0 && lane >= 0 {
			failed = first + lane
		}
	})
	if err == nil && failed >= 0 {
		leaves := b.Stream.Fork(span.Replicate).At(failed)
		maps.Copy(leaves, inputs)
		err = b.Unit.Trace(theta, leaves, unit)
	}
	if err == nil {
		err = plan.Unreliablef("%s is not finite%s", what, b.Unit.Model.Circumstances(theta, unit))
	}
	return err
}
