package fisher

import (
	"context"
	"math"
	"sort"
	"time"

	"gonum.org/v1/gonum/floats"

	"github.com/hbm-lang/hbm/backends/random"
	"github.com/hbm-lang/hbm/runtime/simulate"
	"github.com/hbm-lang/hbm/runtime/surrogate"
)

const (
	// Up to allGroups groups are each projected. Of more, a sample is, of firstGroups to maxGroups.
	allGroups, firstGroups, maxGroups = 48, 32, 512
	// maxSlack bounds how much rougher than the average one group's bound may be.
	maxSlack = 2.5
	// groupStride keeps the draws of different groups apart.
	groupStride = maxDraws / simulate.Replicates
)

// member is a group of the population, with its share of the units.
type member struct {
	design, cohort, group int
	share                 float64
}

func (p *Population) members() (members []member) {
	for i, d := range p.designs {
		for k, c := range d.Cohorts {
			for g, group := range c.Groups {
				members = append(members, member{i, k, g, float64(group.Size) / float64(d.Units()*len(p.designs))})
			}
		}
	}
	return members
}

// average gathers the bounds of several groups.
type average struct {
	groupBound
	// doubt is the part of the bound that comes from groups whose own did not converge.
	doubt []float64
	// sampling is the error from leaving groups out.
	sampling []float64
}

func newAverage(d int) *average {
	return &average{emptyBound(d, true), make([]float64, d*d), make([]float64, d*d)}
}

func (a *average) add(weight float64, b groupBound) {
	a.value.addScaled(weight, b.value)
	floats.AddScaled(a.gain, weight, b.gain)
	floats.AddScaled(a.loss, weight, b.loss)
	if !b.converged {
		a.converged = false
		floats.AddScaled(a.doubt, weight, b.value.mean())
	}
}

func (a *average) figure() surrogate.Figure { return widened(a.value.figure(), a.sampling) }

// project bounds the information of one member. Different slots use different draws, unless draws are costly.
func (p *Population) project(ctx context.Context, theta []float64, m member, slot, slots int) (b groupBound, curvature []float64, err error) {
	set := p.sets[m.design]
	c := set.Cohorts[m.cohort]
	bank, err := p.engine.Bank(c.Unit)
	if err != nil {
		return b, nil, err
	}
	job := &projection{pool: p.engine.Pool, cohort: c, group: m.group, theta: theta}
	if job.paths, err = pathsOf(bank); err != nil {
		return b, nil, err
	}
	if job.frame, err = newFrame(c, set.Sources[m.cohort].Graph(), set.ByCase(m.cohort, simulate.All), m.group, theta); err != nil {
		return b, nil, err
	}
	slack := 1.0
	if !job.reusable {
		job.offset, slack = slot*groupStride, min(max(0.7/math.Sqrt(m.share), 1), maxSlack)
	}
	b, err = job.settle(ctx, slack, slots)
	return b, job.frame.curvature(), err
}

// lowerBound returns the projection bound, averaged over the population.
func (p *Population) lowerBound(ctx context.Context, theta []float64) (*average, error) {
	members := p.members()
	if len(members) > allGroups || len(p.designs) > 1 {
		return p.sampleGroups(ctx, theta, members)
	}
	total := newAverage(len(theta))
	for slot, m := range members {
		b, _, err := p.project(ctx, theta, m, slot, len(members))
		if err != nil {
			return nil, err
		}
		total.add(m.share, b)
		total.settled = total.settled && b.settled
	}
	return total, nil
}

// sampleGroups projects groups that are picked in proportion to their sizes. V is known for them all,
// and corrects for the luck of the pick.
func (p *Population) sampleGroups(ctx context.Context, theta []float64, members []member) (total *average, err error) {
	v, err := p.curvature(theta)
	if err != nil {
		return nil, err
	}
	cumulative := make([]float64, len(members))
	for i, m := range members {
		cumulative[i] = m.share
	}
	floats.CumSum(cumulative, cumulative)
	var bounds []groupBound
	var curvatures repeats
	work := 0.0
	for count, began := firstGroups, time.Now(); ; count *= 2 {
		for slot := len(bounds); slot < count; slot++ {
			position := math.Ldexp(float64(random.Key(p.engine.Seed, "members", uint64(slot))>>11), -53)
			pick := min(sort.SearchFloat64s(cumulative, position), len(members)-1)
			b, curvature, err := p.project(ctx, theta, members[pick], slot, 2*count)
			if err != nil {
				return nil, err
			}
			bounds, curvatures = append(bounds, b), append(curvatures, curvature)
			work += b.work
		}
		total = controlled(bounds, curvatures, v)
		total.settled = total.figure().Shortfall(maxDraws) <= 1
		if total.settled || count == maxGroups || 2*work > maxWork || !p.engine.Pool.Affords(time.Since(began)) {
			return total, nil
		}
	}
}

// controlled averages the bounds of a sample of groups. It then maps the average as a congruence that
// takes the sample's V to the population's, which is a ratio estimate that stays positive definite.
func controlled(bounds []groupBound, curvatures repeats, v surrogate.Figure) *average {
	d, n := surrogate.Side(v.Value), float64(len(bounds))
	total, values := newAverage(d), make(repeats, len(bounds))
	for i, b := range bounds {
		total.add(1/n, b)
		values[i] = b.value.mean()
	}
	target := factor(v.Value, d, nil).lower
	carry := func(sampled []float64) []float64 { return product(target, factor(sampled, d, nil).inverse(), d) }
	corrected, _ := simulate.NewJackknife(len(bounds), func(without int) ([]float64, error) {
		return congruent(carry(curvatures.meanWithout(without)), values.meanWithout(without), d), nil
	})
	plain := values.figure()
	if total.sampling = plain.Error; shareOf(corrected.Error(), plain.Error) >= 1 || shareOf(plain.Value, corrected.Value) > 2 {
		return total
	}
	for r, ratio := 0, carry(curvatures.mean()); r < len(total.value); r++ {
		total.value[r] = congruent(ratio, total.value[r], d)
	}
	total.sampling = corrected.Error()
	for i, err := range v.Error {
		if scale := v.Value[i/d*(d+1)] * v.Value[i%d*(d+1)]; scale > 0 {
			ratio := corrected.Value[i/d*(d+1)] * corrected.Value[i%d*(d+1)] / scale
			total.sampling[i] = math.Hypot(total.sampling[i], err*math.Sqrt(math.Abs(ratio)))
		}
	}
	return total
}
