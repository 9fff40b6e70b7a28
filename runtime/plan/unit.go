package plan

import (
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/backends/closedform"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/data"
)

// Unit is the unit block for one row count. Its observations form one vector X over Index.Entry.
type Unit struct {
	*ir.Unit
	closedform.Index
	Model *Model
	// Counted is 0 for the entries of X that an "if" leaves out.
	Counted *ir.Node
	// X and Present are leaves for the data, and for the mask of its entries that are seen and count.
	X, Present *ir.Node
	// Weight is a leaf over the batch, for the number of units that each member stands for.
	Weight *ir.Node
	// Forward returns the unit as a map of standard normals.
	Forward func() (*Forward, error)

	kept sync.Map
}

// Forward is a unit with its laws lowered and its graph optimised. All its vectors run over Entry.
type Forward struct {
	// Signal and NoiseVariance are the mean and variance of X given all else that is random. An
	// observation whose law has no such moments counts as a signal with no noise.
	Signal, NoiseVariance *ir.Node
	Sample                *ir.Node
	// Latents gives each latent as a function of noise.
	Latents ir.Substitution
	// Noise holds the leaves behind the latents and the sample, those of the latents first.
	Noise []*ir.Node
	// Gaussian says that X is exactly normal, and Noisy that each entry has noise of its own.
	Gaussian, Noisy bool
	// draws holds each observation as it was written, for tracing a failure.
	draws []*ir.Node
}

// Unit returns the unit with that many rows, or with an arbitrary number for 0.
func (m *Model) Unit(rows int) (*Unit, error) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.GroupBy == "" {
		rows = 1
	}
	if u, ok := m.units[rows]; ok {
		return u, nil
	}
	checked, err := m.Model.Unit(rows)
	if err != nil {
		return nil, err
	}
	u, length := &Unit{Unit: checked, Model: m}, 0
	for _, o := range checked.Observations {
		length += o.Shape.Size()
	}
	u.Index = closedform.NewIndex("entry", length)
	u.X, u.Present = m.Graph.Leaf(ir.Observed, "data", u.Entry), m.Graph.Leaf(ir.Observed, "present", u.Entry)
	u.Weight = m.Graph.Leaf(ir.Observed, "weight", ir.Batch)
	u.Counted = u.Join(func(o *ir.Observation) *ir.Node {
		if o.When == nil {
			return m.Graph.Number(1)
		}
		return o.When.Not().Not()
	})
	u.Forward = sync.OnceValues(func() (f *Forward, err error) {
		err = ir.Try(func() { f = u.lower() })
		return f, err
	})
	m.units[rows] = u
	return u, nil
}

// Keep returns what build gave when it was first called for this unit and key. It lets other packages
// compile a program once for each unit. The key's type should be private to its package.
func Keep[K comparable, V any](u *Unit, key K, build func() (V, error)) (V, error) {
	once, _ := u.kept.LoadOrStore(key, sync.OnceValues(func() (value V, err error) {
		if failure := ir.Try(func() { value, err = build() }); failure != nil {
			err = failure
		}
		return value, err
	}))
	return once.(func() (V, error))()
}

// Join returns the vector over Entry that holds part(o) for each observation.
func (u *Unit) Join(part func(*ir.Observation) *ir.Node) *ir.Node {
	var shapes []ir.Shape
	var parts []*ir.Node
	for _, o := range u.Observations {
		shapes, parts = append(shapes, o.Shape), append(parts, part(o))
	}
	return ir.Flatten(u.Entry, shapes, parts)
}

// Parts cuts a vector over Entry into one array for each observation.
func (u *Unit) Parts(vector *ir.Node) []*ir.Node {
	parts, start := make([]*ir.Node, len(u.Observations)), 0
	for i, o := range u.Observations {
		parts[i] = vector.Segment(u.Entry, start, o.Shape)
		start += o.Shape.Size()
	}
	return parts
}

// EntryNames names the entries of X.
func (u *Unit) EntryNames() (names []string) {
	for _, o := range u.Observations {
		for _, name := range o.Names {
			names = append(names, EntryNames(name, o.OutcomeShape())...)
		}
	}
	return names
}

// ObservationAt returns the observation that an entry of X belongs to, and its position there.
func (u *Unit) ObservationAt(entry int) (*ir.Observation, int) {
	i := 0
	for ; entry >= u.Observations[i].Shape.Size(); i++ {
		entry -= u.Observations[i].Shape.Size()
	}
	return u.Observations[i], entry
}

func draw(law *ir.Law, shape ir.Shape, place string) (value *ir.Node) {
	if law.Draw == nil {
		ir.Failf("%s: %s cannot be drawn from", place, law.Describe())
	}
	if err := ir.Try(func() { value = law.Draw(shape) }); err != nil {
		ir.Failf("%s: %w", place, err)
	}
	return value
}

// Lowered returns a node of the unit as a function of θ, inputs and noise.
func (u *Unit) Lowered(latents ir.Substitution, n *ir.Node) *ir.Node {
	return u.Model.InTheta(latents.Of(n))
}

// DrawLatents writes each latent as a function of new noise. If stand returns a node for a latent, it
// is used in place of a draw.
func (u *Unit) DrawLatents(stand func(*ir.Variable) *ir.Node) ir.Substitution {
	latents := ir.Substitution{}
	for _, l := range u.Latents {
		value := stand(l)
		if value == nil {
			value = draw(l.Law, l.Value.Shape, l.Place)
		}
		latents[l.Value] = u.Lowered(latents, value)
	}
	return latents
}

// HasMoments reports whether the law gives a mean and a variance for each entry.
func HasMoments(law *ir.Law) bool { return law.Mean != nil && law.Variance != nil }

func (u *Unit) lower() *Forward {
	g := u.Model.Graph
	f := &Forward{Latents: u.DrawLatents(func(*ir.Variable) *ir.Node { return nil }), Noisy: true}
	laws, normal := map[*ir.Observation]*ir.Law{}, true
	for _, o := range u.Observations {
		law, drawn := o.Law, u.Lowered(f.Latents, draw(o.Law, o.Shape, o.Place))
		if !HasMoments(law) {
			law = ir.PointMass(drawn)
		}
		laws[o], f.draws = law, append(f.draws, drawn)
		normal, f.Noisy = normal && law.Normal, f.Noisy && !law.Variance.IsZero()
	}
	signal := u.Lowered(f.Latents, u.Join(func(o *ir.Observation) *ir.Node { return laws[o].Mean }))
	variance := u.Lowered(f.Latents, u.Join(func(o *ir.Observation) *ir.Node { return laws[o].Variance }))
	f.Gaussian = normal && !variance.DependsOn(ir.Random) && ir.Degree(ir.Noise, signal) <= 1

	// A normal sample is the signal plus noise, so it takes only the spread from the law.
	rest := u.Join(func(o *ir.Observation) *ir.Node { return f.draws[slices.Index(u.Observations, o)] })
	if normal {
		rest = variance.Sqrt()
	}
	best := ir.Gang(ir.Hoist(ir.Separate(signal, ir.Unguarded(variance), rest)...)...)
	f.Signal, f.NoiseVariance, f.Sample = best[0], best[1], best[2]
	if normal {
		f.Sample = f.Signal.Add(best[2].Mul(g.Noise(u.Entry)))
	}
	all := []*ir.Node{f.Sample, f.Signal, f.NoiseVariance}
	for _, l := range u.Latents {
		all = append(all, f.Latents[l.Value])
	}
	f.Noise = ir.Leaves(ir.Noise, all...)
	return f
}

// Schema returns the columns that the model reads from a data file.
func (m *Model) Schema() (data.Schema, error) {
	u, err := m.Unit(0)
	if err != nil {
		return data.Schema{}, err
	}
	schema := data.Schema{GroupBy: m.GroupBy}
	for _, in := range u.Inputs {
		width := in.Value.Shape.Without(u.Rows).Size()
		schema.Inputs = append(schema.Inputs, data.Variable{Name: in.Column, Width: width, PerRow: in.PerRow, Default: in.Default})
	}
	for _, o := range u.Observations {
		v := data.Variable{Width: o.Shape.Without(u.Rows).Size() / len(o.Names)}
		if len(o.Names) == 1 && len(o.Shape) > 0 && !o.Shape.Has(u.Rows) {
			v.Length = v.Width
			if m.GroupBy != "" {
				v.Width = 1
			}
		}
		for _, v.Name = range o.Names {
			schema.Observed = append(schema.Observed, v)
		}
	}
	return schema, nil
}
