package exact

import (
	"fmt"
	"math"
	"slices"
	"sync"

	"github.com/hbm-lang/hbm/runtime/likelihood"
	"github.com/hbm-lang/hbm/runtime/simulate"
)

// The steps of differences, in standard deviations. The second spans many small steps of an estimate that jumps.
const smoothStep, jumpyStep = 0.1, 0.3

// Likelihood returns the likelihood without one replicate, or with [simulate.All].
func (s *Sampled) Likelihood(without int) likelihood.Func { return estimate{s, without} }

type estimate struct {
	*Sampled
	without int
}

func (e estimate) LogDensity(theta, grad []float64) (total float64, err error) {
	clear(grad)
	region := nearest(e.regions, theta)
	for _, p := range e.parts[region] {
		shared, err := e.ofBank(p, e.regions[region], theta, grad)
		if err != nil {
			return 0, err
		}
		own, err := e.ofLocals(p, e.regions[region], theta, grad)
		if total += shared + own; err != nil {
			return 0, err
		}
	}
	return total, nil
}

// ofBank returns the log-likelihood of the units that share the bank, and adds its gradient to grad unless that is nil.
func (e estimate) ofBank(p *part, r Region, theta, grad []float64) (total float64, err error) {
	if e.Jumps && grad != nil { // the pathwise gradient is wrong
		return r.differentiate(func(theta []float64) (float64, error) { return e.ofBank(p, r, theta, nil) }, theta, jumpyStep, grad)
	}
	draws := e.draws
	if e.without != simulate.All {
		draws -= simulate.Share(e.draws, e.without)
	}
	for _, panel := range p.panels {
		sums, err := e.recentSums.get(panel, fmt.Sprint(e.draws, theta, grad != nil), func() (*simulate.Sums, error) {
			return panel.sum(theta, e.draws, grad != nil)
		})
		if err != nil {
			return 0, err
		}
		total += panel.logLikelihood(sums.Without(e.without), draws, grad)
	}
	return total, nil
}

// ofLocals is ofBank for the units with draws of their own.
func (e estimate) ofLocals(p *part, r Region, theta, grad []float64) (total float64, err error) {
	adapted := func(theta []float64) (float64, error) {
		logs, err := e.recentValues.get(p, fmt.Sprint(theta), func() (leftOut, error) { return e.adaptedValue(p, theta) })
		return *logs.without(e.without), err
	}
	if len(p.adapting()) > 0 {
		total, err = r.differentiate(adapted, theta, smoothStep, grad)
	}
	w := p.borrow()
	defer w.release()
	for _, l := range p.locals {
		if !l.adapts && err == nil {
			var value float64
			value, err = w.estimate(l, theta, e.without, grad)
			total += value
		}
	}
	return total, err
}

// differentiate returns f at θ, and adds its central differences to grad. They are one-sided at the edge of f's domain.
func (r Region) differentiate(f func(theta []float64) (float64, error), theta []float64, share float64, grad []float64) (float64, error) {
	value, err := f(theta)
	for i := 0; i < len(grad) && err == nil && value > math.Inf(-1); i++ {
		rise, run := 0.0, 0.0
		for _, sign := range []float64{1, -1} {
			step, moved := share*r.Scale[i], slices.Clone(theta)
			moved[i] += sign * step
			there, err := f(moved)
			if err != nil {
				return 0, err
			}
			if there > math.Inf(-1) {
				rise, run = rise+sign*(there-value), run+step
			}
		}
		if run > 0 {
			grad[i] += rise / run
		}
	}
	return value, err
}

// recent remembers the last few hundred results, by what they are of and where. It is safe for concurrent use.
type recent[Of comparable, V any] struct {
	mu     sync.Mutex
	values map[recentKey[Of]]V
}

type recentKey[Of comparable] struct {
	of Of
	at string
}

func (r *recent[Of, V]) get(of Of, at string, compute func() (V, error)) (V, error) {
	const kept = 256
	r.mu.Lock()
	value, known := r.values[recentKey[Of]{of, at}]
	r.mu.Unlock()
	if known {
		return value, nil
	}
	value, err := compute()
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.values == nil || len(r.values) >= kept {
		r.values = map[recentKey[Of]]V{}
	}
	if err == nil {
		r.values[recentKey[Of]{of, at}] = value
	}
	return value, err
}

// forget must not run alongside get.
func (r *recent[Of, V]) forget() { r.values = nil }
