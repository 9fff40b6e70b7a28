package exact

import (
	"context"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/runtime/simulate"
)

// chooseAdaptation lets the locals that have one mode adapt, if that makes the slope of the likelihood accurate for
// less work. A proposal that adapts maps the same standard normals at each θ, so if a unit's law is nearly normal its
// error hardly changes with θ. If it is far from normal, moving the draws adds more noise than it removes.
func (s *Sampled) chooseAdaptation(p *part, r Region) error {
	const enough = 0.03 // standard deviations
	work := func(adapts bool) (float64, error) {
		s.recentValues.forget()
		for _, l := range p.locals {
			l.adapts = adapts && len(p.modes[l.member]) == 1
		}
		j, err := simulate.NewJackknife(simulate.Replicates, func(without int) ([]float64, error) {
			grad := make([]float64, len(r.Centre))
			_, err := estimate{s, without}.ofLocals(p, r, r.Centre, grad)
			return floats.MulTo(grad, grad, r.Scale), err
		})
		if err != nil {
			return 0, err
		}
		return math.Pow(max(floats.Max(j.Error()), enough)/enough, 2), nil
	}
	// The gradient of what adapts takes differences.
	dearer := float64(len(r.Centre) + 1)
	fixed, err := work(false)
	if err != nil || !(fixed > dearer) {
		return err
	}
	if adapted, err := work(true); err != nil || dearer*adapted < fixed {
		return err
	}
	for _, l := range p.locals {
		l.adapts = false
	}
	return nil
}

// leftOut holds a log-likelihood without each replicate, and then with all.
type leftOut [simulate.Replicates + 1]float64

func (l *leftOut) without(replicate int) *float64 {
	if replicate == simulate.All {
		replicate = simulate.Replicates
	}
	return &l[replicate]
}

// weighAdapted draws from a proposal that was fitted at θ, and leaves the draws' weights in the worker.
func (w *worker) weighAdapted(theta []float64, p *proposal, pairs int) (logs leftOut, err error) {
	w.draw(p, pairs)
	w.logProposal(w.extra, p)
	if err := w.run(givesValue, theta); err != nil {
		return logs, err
	}
	floats.Sub(w.value, w.extra)
	logSum := w.weigh(0, len(w.value))
	control := w.control(p.frames[1], w.extra)
	for replicate := simulate.All; replicate < simulate.Replicates; replicate++ {
		*logs.without(replicate) = logSum + math.Log(control.meanWeight(replicate))
	}
	return logs, nil
}

// adapting returns the locals that adapt.
func (p *part) adapting() []*local {
	return slices.DeleteFunc(slices.Clone(p.locals), func(l *local) bool { return !l.adapts })
}

// eachAdapted weighs the draws of those locals at θ and visits each, by its position, on the threads that are idle.
func (s *Sampled) eachAdapted(p *part, locals []*local, theta []float64, visit func(w *worker, i int, logs leftOut) error) error {
	const together = 8
	blocks := slices.Collect(slices.Chunk(locals, together))
	return s.pool.Spread(context.Background(), len(blocks), func(block int) error {
		w, members := p.borrow(), make([]int, len(blocks[block]))
		defer w.release()
		for i, l := range blocks[block] {
			members[i] = l.member
		}
		proposals, err := w.propose(theta, members, p.modes, s.key, precise)
		for i := 0; i < len(members) && err == nil; i++ {
			var logs leftOut
			if logs, err = w.weighAdapted(theta, proposals[i], blocks[block][i].pairs); err == nil {
				err = visit(w, block*together+i, logs)
			}
		}
		return err
	})
}

// adaptedValue returns the log-likelihood of the locals that adapt.
func (s *Sampled) adaptedValue(p *part, theta []float64) (total leftOut, err error) {
	locals := p.adapting()
	each := make([]leftOut, len(locals))
	err = s.eachAdapted(p, locals, theta, func(_ *worker, i int, logs leftOut) error {
		each[i] = logs
		return nil
	})
	for _, logs := range each {
		floats.Add(total[:], logs[:])
	}
	return total, err
}
