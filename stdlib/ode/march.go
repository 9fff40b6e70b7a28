package ode

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
)

const (
	// A lane fails after maxSteps, and stepsPerEvent more for each of its events.
	maxSteps, stepsPerEvent = 100_000, 100
	// maxForced bounds the steps in a row that are too short to shorten, and pass whatever their error.
	maxForced = 32
	// firstSteps is the number of steps that the first one expects to need.
	firstSteps = 16
	// A lane changes method after patience steps in a row with (step × the fastest rate)² past a limit.
	patience, stiffAbove, mildBelow = 8, 6.0, 1.0

	// registerBudget is the number of values that stay in the first-level cache.
	registerBudget = 4096
)

// marcher is a solver's kernel. It has a machine for each method, and a few seats, which are the lanes
// of those machines. A seat follows one of the kernel's lanes to its end, and then takes the next.
type marcher struct {
	*stepper
	at        slots
	positions []int
	lanes     int

	machines [methods]*ir.Machine
	busy     [methods + 1]int // seats, by method
	seats    []seat
	width    int

	data    []datum // as [part][slot]
	out     []float64
	waiting int // the first lane that has had no seat
}

// datum is one argument of the kernel, or zero.
type datum struct {
	values      []float64
	entry, lane int // strides
}

func (d *datum) at(entry, lane int) float64 { return d.values[entry*d.entry+lane*d.lane] }

// seat is the progress of one lane.
type seat struct {
	agenda
	column    int
	lane      int
	method    method
	registers []float64 // of its method's machine, from its own column on
	steps     int       // those left
	streak    int
	forced    int
}

func (op solver) Kernel(lanes ir.Lanes) ir.Kernel {
	m := &marcher{stepper: op.stepper(), at: op.slots(), positions: op.positions(), lanes: lanes.Count}
	m.width = 8
	for m.width < min(lanes.Count, 32) && 2*m.width*(len(m.variables)+14*m.stateSize()) <= registerBudget {
		m.width *= 2
	}
	m.seats, m.data = make([]seat, min(m.width, lanes.Count)), make([]datum, len(op.present))
	for i := range m.data {
		m.data[i].values = []float64{0}
	}
	for arg, i := range m.positions {
		m.data[i] = datum{entry: lanes.Count, lane: 1}
		if lanes.Shared[arg] {
			m.data[i] = datum{entry: 1}
		}
	}
	return m.run
}

// prepare makes a method's machine, when it is first needed.
func (m *marcher) prepare(method method) error {
	if m.machines[method] != nil {
		return nil
	}
	tape, err := m.tapes[method]()
	if err == nil {
		m.machines[method] = tape.Machine(m.width)
	}
	return err
}

func (m *marcher) run(out []float64, args [][]float64) error {
	if err := m.prepare(explicit); err != nil {
		return err
	}
	for arg, i := range m.positions {
		m.data[i].values = args[arg]
	}
	clear(out)
	m.out, m.waiting, m.busy = out, 0, [methods + 1]int{methods: len(m.seats)}
	for i := range m.seats {
		m.seats[i].column, m.seats[i].method = i, methods
		m.refill(&m.seats[i])
	}
	for m.busy[methods] < len(m.seats) {
		for method := range methods {
			for m.busy[method] > 0 {
				if err := m.step(method); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// step tries one step in each seat that uses the method.
func (m *marcher) step(method method) error {
	if err := m.machines[method].Run(); err != nil {
		return err
	}
	for i := range m.seats {
		s := &m.seats[i]
		if s.method != method {
			continue
		}
		passed, next := m.review(s)
		if next == methods {
			m.abandon(s)
			m.refill(s)
			continue
		}
		if !passed {
			m.copy(s, m.point, m.previous, m.pointSize())
		} else if *m.register(s, regLast) != 0 && !m.arrive(s) {
			m.refill(s)
			continue
		}
		if next != method {
			if err := m.move(s, next); err != nil {
				return err
			}
		}
	}
	return nil
}

// review says whether a seat's step passed, and which method takes the next: none if the lane has failed.
func (m *marcher) review(s *seat) (passed bool, next method) {
	verdict := *m.register(s, regError)
	if s.steps--; s.steps < 0 {
		return false, methods
	}
	*m.register(s, regAllowed) = *m.register(s, regProposed)
	if !(verdict <= 1) {
		return m.reject(s, verdict)
	}
	s.forced = 0
	stiffness := *m.register(s, regStiffness)
	if s.streak++; s.method == explicit && !(stiffness > stiffAbove) || s.method == stiff && stiffness > mildBelow {
		s.streak = 0
	}
	if s.streak == patience {
		return true, explicit + stiff - s.method
	}
	return true, s.method
}

// reject is review for a step whose error is too large. A step at the resolution of the time still passes,
// which crosses a jump in the rates that no break announced.
func (m *marcher) reject(s *seat, verdict float64) (passed bool, next method) {
	taken, allowed := *m.register(s, regTaken), m.register(s, regAllowed)
	shortest := 1e-15*math.Abs(*m.register(s, m.previous)) + 1e-60**m.register(s, regLongest)
	if !(*allowed <= safety*taken) {
		*allowed = leastFactor * taken
	}
	*allowed = max(*allowed, shortest)
	if taken > 1.1*shortest {
		return false, s.method
	}
	if s.forced++; s.forced > maxForced || math.IsNaN(verdict) {
		return false, methods
	}
	return true, s.method
}

func (m *marcher) register(s *seat, register int) *float64 { return &s.registers[register*m.width] }

func (m *marcher) copy(s *seat, to, from, count int) {
	for i := range count {
		*m.register(s, to+i) = *m.register(s, from+i)
	}
}

// assign gives a seat to a method.
func (m *marcher) assign(s *seat, method method) {
	m.busy[s.method]--
	m.busy[method]++
	if s.method, s.streak = method, 0; method != methods {
		s.registers = m.machines[method].Variables[s.column:]
	}
}

// move carries a seat's variables over to another method's machine.
func (m *marcher) move(s *seat, method method) error {
	if err := m.prepare(method); err != nil {
		return err
	}
	from := s.registers
	m.assign(s, method)
	for i := range m.variables {
		*m.register(s, i) = from[i*m.width]
	}
	return nil
}

// refill gives a seat the next lane that needs a step, if there is one.
func (m *marcher) refill(s *seat) {
	m.assign(s, explicit)
	for m.waiting < m.lanes {
		s.lane = m.waiting
		if m.waiting++; m.data[m.at.needed].at(0, s.lane) != 0 && m.begin(s) {
			return
		}
	}
	m.assign(s, methods)
}
