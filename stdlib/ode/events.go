package ode

import (
	"cmp"
	"math"
	"slices"
)

// event is a time at which a lane stops: an entry of the data in some slot.
type event struct {
	time        float64
	slot, entry int32
}

// agenda holds a lane's events in order. At equal times, jumps and breaks come before outputs.
type agenda struct {
	changes, outputs []event
	changed, written int // the numbers that are done
}

func (a *agenda) next() *event {
	if a.changed < len(a.changes) && a.changes[a.changed].time <= a.outputs[a.written].time {
		return &a.changes[a.changed]
	}
	return &a.outputs[a.written]
}

func sortEvents(events []event) {
	for i := 1; i < len(events); i++ {
		if events[i].time < events[i-1].time {
			slices.SortFunc(events, func(a, b event) int { return cmp.Compare(a.time, b.time) })
			return
		}
	}
}

func (m *marcher) datum(part, slot int) *datum { return &m.data[part*m.at.count+slot] }

// begin sets a seat to the start of its lane, and reports whether there is a step to take.
func (m *marcher) begin(s *seat) bool {
	start := m.data[m.at.start].at(0, s.lane)
	m.planOutputs(s, start)
	if len(s.outputs) == 0 {
		return false
	}
	if !m.planChanges(s, start) {
		m.abandon(s)
		return false
	}
	span := s.outputs[len(s.outputs)-1].time - start
	if span == 0 {
		span = 1
	}
	*m.register(s, regLongest), *m.register(s, regAllowed) = span/m.fewestSteps, span/firstSteps
	s.steps, s.forced = maxSteps+stepsPerEvent*(len(s.outputs)+len(s.changes)), 0
	for _, capture := range m.captures {
		*m.register(s, capture.register) = m.data[capture.position].at(0, s.lane)
	}
	for part := range m.clockParts {
		*m.register(s, m.point+part) = m.datum(part, m.at.start).at(0, s.lane)
	}
	for k := range m.stateSize() {
		*m.register(s, m.states()+k), *m.register(s, m.peaks+k) = 0, 0
	}
	m.add(s, m.at.initial, 0)
	return m.proceed(s)
}

// planOutputs lists the times that can be reached, and writes NaN for the others.
func (m *marcher) planOutputs(s *seat, start float64) {
	s.outputs, s.written = s.outputs[:0], 0
	times := &m.data[m.at.times]
	for entry := range m.output.Len {
		if time := times.at(entry, s.lane); time >= start && time-start <= math.MaxFloat64 {
			s.outputs = append(s.outputs, event{time, int32(m.at.times), int32(entry)})
		} else {
			m.spoil(s, entry)
		}
	}
	sortEvents(s.outputs)
}

// planChanges lists the breaks ahead and the jumps that are not zero. It reports whether their times are numbers.
func (m *marcher) planChanges(s *seat, start float64) bool {
	s.changes, s.changed = s.changes[:0], 0
	for entry := range m.jump.Len {
		if m.jumps(s, entry) {
			s.changes = append(s.changes, event{max(start, m.data[m.at.jumpTimes].at(entry, s.lane)), int32(m.at.jumpTimes), int32(entry)})
		}
	}
	for k := range m.switches {
		*m.register(s, m.switched+k) = 1
		if time := m.data[m.at.breaks+k].at(0, s.lane); !(time < start) {
			*m.register(s, m.switched+k) = 0
			s.changes = append(s.changes, event{time, int32(m.at.breaks + k), 0})
		}
	}
	sortEvents(s.changes)
	return !slices.ContainsFunc(s.changes, func(e event) bool { return math.IsNaN(e.time) })
}

// jumps reports whether an entry of the jumps changes any part of the state.
func (m *marcher) jumps(s *seat, entry int) bool {
	return slices.ContainsFunc(m.dosed, func(position int) bool { return m.data[position].at(entry, s.lane) != 0 })
}

// add adds an entry of the slots from first on to the states.
func (m *marcher) add(s *seat, first, entry int) {
	for part := range 1 << m.order {
		for i := range m.y {
			*m.register(s, m.states()+part*len(m.y)+i) += m.datum(part, first+i).at(entry, s.lane)
		}
	}
}

// arrive handles the event that a seat has reached, and reports whether there is another step to take.
func (m *marcher) arrive(s *seat) bool {
	m.handle(s, s.next())
	return m.proceed(s)
}

// proceed handles the events that need no step, and makes the next one the goal, if there is one. Events
// at one time are still a step apart, of length 0, if the times have different derivatives.
func (m *marcher) proceed(s *seat) bool {
	for s.written < len(s.outputs) {
		e := s.next()
		*m.register(s, m.goal) = e.time
		here := e.time == *m.register(s, m.point)
		for part := 1; part < m.clockParts; part++ {
			slope := m.datum(part, int(e.slot)).at(int(e.entry), s.lane)
			*m.register(s, m.goal+part), here = slope, here && slope == *m.register(s, m.point+part)
		}
		if !here {
			return true
		}
		m.handle(s, e)
	}
	return false
}

func (m *marcher) handle(s *seat, e *event) {
	switch slot := int(e.slot); slot {
	case m.at.times:
		size := m.stateSize()
		out, states := m.out[int(e.entry)*size*m.lanes+s.lane:], s.registers[m.states()*m.width:]
		for k := range size {
			out[k*m.lanes] = states[k*m.width]
		}
		s.written++
	case m.at.jumpTimes:
		m.add(s, m.at.jumps, int(e.entry))
		s.changed++
	default:
		*m.register(s, m.switched+slot-m.at.breaks) = 1
		s.changed++
	}
}

// abandon writes NaN for the outputs that a seat has not reached.
func (m *marcher) abandon(s *seat) {
	for _, e := range s.outputs[s.written:] {
		m.spoil(s, int(e.entry))
	}
}

func (m *marcher) spoil(s *seat, entry int) {
	for k := range m.stateSize() {
		m.out[(entry*m.stateSize()+k)*m.lanes+s.lane] = math.NaN()
	}
}
