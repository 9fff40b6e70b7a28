package ode

import (
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// maxSuperposed is the most jumps whose responses are summed at each time, rather than chained.
const maxSuperposed = 4

// solution returns each state at the times. A linear system is solved in the graph's own arithmetic, and
// takes steps only in the lanes where its rates are complex.
func (p *problem) solution() []*ir.Node {
	g, l := p.t.Graph, newLinearSystem(p.t, p.y, p.rates)
	if l == nil {
		return p.marched(g.Number(1))
	}
	solve := p.chained
	if len(p.breaks) == 0 && p.jump.Len <= maxSuperposed && (l.blocks != nil || !p.dosed()) {
		solve = p.superposed
	}
	states, oscillates := solve(l, p.horizon())
	if oscillates.IsZero() {
		return states
	}
	for i, stepped := range p.marched(oscillates.Hold()) {
		states[i] = ir.Select(oscillates.Hold(), stepped, states[i])
	}
	return states
}

// horizon is the latest of the times, and its distance from the start, or 1 if that is 0.
type horizon struct{ latest, span *ir.Node }

func (p *problem) horizon() horizon {
	inOrder := p.output.Twin()
	latest := p.times.Put(inOrder, ranks(p.times, p.output), p.output).Pick(inOrder, inOrder.Len-1).Hold()
	span := latest.Sub(p.start)
	return horizon{latest, ir.Select(span, span, span.Graph.Number(1)).Hold()}
}

// dosed reports whether there are jumps.
func (p *problem) dosed() bool { return !allZero(p.jumps) }

// superposed adds the flow of each jump to that of the initial state.
func (p *problem) superposed(l *linearSystem, h horizon) (states []*ir.Node, oscillates *ir.Node) {
	zero, each := p.t.Graph.Number(0), p.jump.Twin()
	jumps := make([]*ir.Node, len(p.jumps))
	for i, amount := range p.jumps {
		jumps[i] = amount.Rename(p.jump, each)
	}
	since := p.times.Sub(p.jumpTimes.Rename(p.jump, each))
	states = l.flow(p.initial, l.forcing, p.times.Sub(p.start), h.span)
	for i, response := range l.flow(jumps, zeros(zero.Graph, len(jumps)), since.Max(zero), h.span) {
		states[i] = states[i].Add(ir.Select(zero.LessEqual(since), response, zero).Sum(each))
	}
	return states, l.oscillates()
}

// timeline holds the start, the jumps and the breaks of a problem.
type timeline struct {
	listed, sorted *ir.Dim
	parts          ir.Shape // of listed
	times, ranks   *ir.Node // over listed
}

func (p *problem) timeline() timeline {
	parts, times := ir.Shape{nil}, []*ir.Node{p.start}
	for _, at := range p.breaks {
		parts, times = append(parts, nil), append(times, at.Max(p.start))
	}
	count := len(parts)
	if p.dosed() {
		parts, times, count = append(parts, p.jump), append(times, p.jumpTimes.Max(p.start)), count+p.jump.Len
	}
	line := timeline{listed: ir.NewDim("event", count, ir.Inner), sorted: ir.NewDim("event", count, ir.Inner), parts: parts}
	line.times = ir.Concat(line.listed, parts, times)
	line.ranks = ranks(line.times, line.listed).Hold()
	return line
}

func (line timeline) inOrder(n *ir.Node) *ir.Node { return n.Put(line.sorted, line.ranks, line.listed) }

// amounts returns what each event adds to a state, in order.
func (line timeline) amounts(initial, jumps *ir.Node) *ir.Node {
	values := zeros(initial.Graph, len(line.parts))
	if values[0] = initial; !jumps.IsZero() {
		values[len(values)-1] = jumps
	}
	return line.inOrder(ir.Concat(line.listed, line.parts, values))
}

// lastBy returns the position in order of the last event at or before each of the times.
func (line timeline) lastBy(times *ir.Node, d *ir.Dim) *ir.Node {
	joint := ir.NewDim("event", line.listed.Len+d.Len, ir.Inner)
	among := ranks(ir.Concat(joint, ir.Shape{line.listed, d}, []*ir.Node{line.times, times}), joint)
	return among.Slice(joint, line.listed.Len, d).Sub(ranks(times, d)).Plus(-1)
}

// during returns the system that holds once the event at a position in order has happened.
func (p *problem) during(l *linearSystem, line timeline, position *ir.Node) *linearSystem {
	passed := make([]*ir.Node, len(p.switches))
	for k := range passed {
		passed[k] = line.ranks.Pick(line.listed, 1+k).LessEqual(position).Hold()
	}
	return l.with(ir.Pairs(p.switches, passed))
}

// chained carries the state from event to event by a linear recursion, and from there to each time.
func (p *problem) chained(l *linearSystem, h horizon) (states []*ir.Node, oscillates *ir.Node) {
	g, line := p.t.Graph, p.timeline()
	before := g.Tabulate(line.sorted, func(i int) float64 { return float64(max(i-1, 0)) })
	times := line.inOrder(line.times).Min(h.latest)
	gaps, between := times.Sub(times.Take(line.sorted, before)), p.during(l, line, before)

	op := newPropagator(line.sorted, ir.NewDim("state", len(p.y), ir.Inner))
	flows, drive := between.flows(gaps, h.span)
	for i := range drive {
		drive[i] = drive[i].Add(line.amounts(p.initial[i], p.jumps[i]))
	}
	matrix := ir.FromEntries(ir.Shape{op.row, op.col}, slices.Concat(flows...))
	states = ir.Apply(op, ir.Stack(op.row, drive...), matrix).Entries(ir.Shape{op.row})

	last := line.lastBy(p.times, p.output)
	if !p.dosed() {
		last = last.Hold() // the state is continuous across a break
	}
	for i, state := range states {
		states[i] = state.Take(line.sorted, last)
	}
	oscillates = between.oscillates().Sum(line.sorted)
	if p.atJumps {
		return states, oscillates
	}
	after := p.during(l, line, last)
	states = after.flow(states, after.forcing, p.times.Sub(times.Take(line.sorted, last)), h.span)
	return states, oscillates.Add(after.oscillates().Sum(p.output))
}
