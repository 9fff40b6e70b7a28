package simulate

import (
	"context"
	"maps"
	"math"
	"slices"

	"github.com/hbm-lang/hbm/backends/lanes"
	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/design"
	"github.com/hbm-lang/hbm/runtime/plan"
	"github.com/hbm-lang/hbm/runtime/work"
)

// Observe returns the design with observations drawn at θ. Entries that were missing stay missing.
func Observe(ctx context.Context, pool *work.Pool, d *design.Design, theta []float64, key uint64) (*design.Design, error) {
	schema, err := d.Model.Schema()
	if err != nil {
		return nil, err
	}
	set, observed := *d.Set, *d
	set.Observed, observed.Set, observed.Cohorts = nil, &set, nil
	_, rows := set.Rows(set.Units() - 1)
	var columns [][]float64
	for _, v := range schema.Observed {
		set.Observed = append(set.Observed, slices.Collect(slices.Chunk(make([]float64, v.Width*rows), rows)))
		columns = append(columns, set.Observed[len(set.Observed)-1]...)
	}
	for k, c := range d.Cohorts {
		cohort := *c
		cohort.Set = &set
		if cohort.Observed, err = observeCohort(ctx, pool, c, theta, random.Key(key, "observations", uint64(k))); err != nil {
			return nil, err
		}
		length := len(cohort.Observed) / len(columns)
		for e, entry := range cohort.Observed {
			for member, u := range c.Units {
				from, _ := set.Rows(u)
				columns[e/length][from+e%length] = entry[member]
			}
		}
		observed.Cohorts = append(observed.Cohorts, &cohort)
	}
	return &observed, nil
}

type samplerKey struct{ sample *ir.Node }

// observeCohort returns X as [entry][member].
func observeCohort(ctx context.Context, pool *work.Pool, c *design.Cohort, theta []float64, key uint64) ([][]float64, error) {
	f, err := c.Unit.Forward()
	if err != nil {
		return nil, err
	}
	stream := NewStream(key, f.Noise, false)
	wide, table := c.ByUnit().Table(c.Inputs)
	maps.Copy(wide, stream.Wide())
	sample := wide.Of(ir.Select(c.Unit.Present, f.Sample, c.Unit.Model.Graph.Number(math.NaN()))).Expand(ir.Batch)
	program, err := plan.Keep(c.Unit, samplerKey{sample}, func() (*lanes.Program, error) { return lanes.Compile(sample) })
	if err != nil {
		return nil, err
	}
	length := CeilPower(max(jobCost/8/Cost(f.Sample), 8))
	blocks, err := pool.Each(ctx, "simulating data", (table.Count+length-1)/length, func(i int) ([]float64, error) {
		m := program.Borrow()
		defer m.Release()
		m.Load(table)
		c.Unit.Model.Bind(m, theta)
		stream.Feed(m)
		block, err := m.Collect(i*length, min((i+1)*length, table.Count))
		return block[0], err
	})
	if err != nil {
		return nil, err
	}
	entries := make([][]float64, c.Unit.Entry.Len)
	for e := range entries {
		for _, block := range blocks {
			entries[e] = append(entries[e], block[e*len(block)/len(entries):][:len(block)/len(entries)]...)
		}
		for member, x := range entries[e] {
			if !ir.Finite(x) && (c.Present == nil || c.Present[e*len(c.Groups)+int(c.GroupOf[member])] != 0) {
				return nil, traceMember(c, member, stream, theta)
			}
		}
	}
	return entries, nil
}

func traceMember(c *design.Cohort, member int, stream *Stream, theta []float64) error {
	leaves, unit := stream.At(member), c.Set.Describe(c.Units[member])
	maps.Copy(leaves, design.At(c.Inputs, c.Groups[c.GroupOf[member]].Case))
	if err := c.Unit.Trace(theta, leaves, unit); err != nil {
		return err
	}
	return plan.Unreliablef("a simulated value is not finite%s", c.Unit.Model.Circumstances(theta, unit))
}
