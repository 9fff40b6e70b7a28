package exact

import (
	"cmp"
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/backends/vec"
)

const (
	// maxModes is the most modes that a unit may have. With more, some are likely to have been missed.
	maxModes = 6
	// negligibleMode is how far below the best, in log mass, a unit's mode is dropped.
	negligibleMode = 9
	// maxSlopes is the most parameters for which the movement of modes is predicted.
	maxSlopes = 64
)

// mode is a maximum of one unit's integrand.
type mode struct {
	frame
	logMass float64
	// unrivalled says that every start led here, so that no other mode is likely to appear nearby in θ.
	unrivalled bool
	// theta is where it was found, and slope holds ∂centre/∂θ as [parameter][entry], or nothing.
	theta, slope []float64
}

// predict adds the mode's movement to z, for a change to θ.
func (m *mode) predict(z, theta []float64) {
	for i := range len(m.slope) / max(len(z), 1) {
		change := theta[i] - m.theta[i]
		for e, s := range m.slope[i*len(z):][:len(z)] {
			z[e] += change * s
		}
	}
}

// starts returns 0 and pairs of opposite points, spread somewhat wider than the prior.
func (c *cohort) starts() [][]float64 {
	const spread, lowPairs, highPairs = 1.6, 6, 2
	starts := [][]float64{make([]float64, c.dim)}
	add := func(z []float64) {
		starts = append(starts, floats.ScaleTo(make([]float64, c.dim), spread, z), floats.ScaleTo(z, -spread, z))
	}
	if c.dim > maxQuadrature {
		for k := range highPairs {
			z := make([]float64, c.dim)
			vec.Normals(z, 1, uint64(k), c.dim, 1)
			add(z)
		}
		return starts
	}
	sobol := random.NewSobol(1, c.dim)
	for k := range lowPairs {
		z := make([]float64, c.dim)
		for e := range z {
			sobol.Normals(z[e:][:1], e, uint64(k))
		}
		add(z)
	}
	return starts
}

// follow climbs at θ from where the members' known modes are predicted to be, or from 0 for those that have
// none. known is indexed by member, and may be nil. The climbers are left in the members' order.
func (w *worker) follow(theta []float64, members []int, known [][]*mode, tolerance float64) error {
	const longestPrediction = 4
	w.climbers = w.climbers[:0]
	for _, member := range members {
		if known == nil || len(known[member]) == 0 {
			w.launch(member, w.cold())
			continue
		}
		for _, m := range known[member] {
			c := w.launch(member, &m.frame)
			m.predict(c.step, theta)
			if size := math.Sqrt(dot(c.step, c.step)); size > longestPrediction {
				floats.Scale(longestPrediction/size, c.step)
			}
		}
	}
	return w.climb(theta, tolerance)
}

// survey looks for modes at θ from the starts. It adds to known those that the known ones do not lead to,
// and reports whether there were any.
func (w *worker) survey(theta []float64, members []int, known [][]*mode, starts [][]float64) (added bool, err error) {
	if err := w.follow(theta, members, known, precise); err != nil {
		return false, err
	}
	followed := len(w.climbers)
	for _, member := range members {
		for _, z := range starts {
			copy(w.launch(member, w.cold()).centre, z)
		}
	}
	if err := w.climb(theta, precise); err != nil {
		return false, err
	}
	old := w.climbers[:followed]
	for i, member := range members {
		seen := slices.Clone(old[:len(known[member])])
		old = old[max(len(known[member]), 1):]
		found := w.climbers[followed+i*len(starts):][:len(starts)]
		for _, c := range w.novel(seen, found) {
			m := &mode{logMass: c.logMass(), theta: theta}
			m.unrivalled = !slices.ContainsFunc(found, func(other *climber) bool { return !other.done || !w.holds(&c.frame, other.centre, 1) })
			m.set(&c.frame)
			known[member], added = append(known[member], m), true
		}
	}
	return added, nil
}

// novel returns the climbers that arrived somewhere new and of some weight, the heaviest first.
func (w *worker) novel(seen, found []*climber) []*climber {
	const apart = 1 // standard deviations
	found = slices.SortedStableFunc(slices.Values(found), func(a, b *climber) int { return cmp.Compare(b.logMass(), a.logMass()) })
	best, before := found[0].logMass(), len(seen)
	for _, c := range seen {
		best = max(best, c.logMass())
	}
	for _, c := range found {
		arrived := c.done && !c.hollow || len(seen) == 0
		if arrived && c.logMass() > best-negligibleMode && !slices.ContainsFunc(seen, func(s *climber) bool { return w.holds(&s.frame, c.centre, apart) }) {
			seen = append(seen, c)
		}
	}
	return seen[before:]
}

// findModes surveys the region's centre, and measures how the modes move: by the covariance times the
// change in the gradient.
func (w *worker) findModes(r Region, members []int, known [][]*mode, starts [][]float64) error {
	const share = 0.01 // of a standard deviation
	if _, err := w.survey(r.Centre, members, known, starts); err != nil || len(r.Centre) > maxSlopes {
		return err
	}
	var modes []*mode
	var owners []int
	for _, member := range members {
		for _, m := range known[member] {
			modes, owners, m.slope = append(modes, m), append(owners, member), make([]float64, len(r.Centre)*w.dim)
		}
	}
	n := len(modes)
	if n == 0 {
		return nil
	}
	w.reserve(n)
	copy(w.owner, owners)
	for k, m := range modes {
		for e, z := range m.centre {
			w.points[e*n+k] = z
		}
	}
	if err := w.run(givesSlope, r.Centre); err != nil {
		return err
	}
	base := slices.Clone(w.slope)
	for i, scale := range r.Scale {
		moved := slices.Clone(r.Centre)
		moved[i] += share * scale
		if err := w.run(givesSlope, moved); err != nil {
			return err
		}
		for k, m := range modes {
			slope := m.slope[i*w.dim:][:w.dim]
			for e := range slope {
				slope[e] = (w.slope[e*n+k] - base[e*n+k]) / (share * scale)
			}
			if w.covary(&m.frame, slope); !(dot(slope, slope) < math.Inf(1)) {
				clear(slope)
			}
		}
	}
	return nil
}
