package series

import (
	"cmp"
	"slices"

	"github.com/hbm-lang/hbm/ir"
)

// unknowns describes the rows of the matrix, which are numbered from 1: the latents, the observed values, the
// ties, and the last.
type unknowns struct {
	// order lists the latents as they are eliminated. The first long of them belong to series, and step holds
	// each latent's place in the list.
	order, step []int
	long        int
	// A tie is an equation between latents, and counts as an observed 0 with no noise.
	observed, ties int
	// noisy says that each observed value has noise of its own.
	noisy bool
}

func (u *unknowns) size() int { return len(u.order) + u.observed + u.ties + 1 }

// number numbers the entries of the latents, from 1. Series are interleaved by how far along they are, and the rest follow.
func (u *unknowns) number(latents []*ir.Node) ir.Substitution {
	positions, progress := ir.Substitution{}, []float64{0}
	for _, z := range latents {
		along, stride := 1, 1
		for k, d := range z.Shape {
			if d.Len > along {
				along, stride = d.Len, z.Shape[k+1:].Size()
			}
		}
		numbers := make([]float64, z.Shape.Size())
		for i := range numbers {
			share := 1.0
			if along >= shortest {
				share, u.long = float64(i/stride%along)/float64(along), u.long+1
			}
			numbers[i], u.order, progress = float64(len(progress)), append(u.order, len(progress)), append(progress, share)
		}
		positions[z] = z.Graph.Constant(numbers, z.Shape...)
	}
	slices.SortStableFunc(u.order, func(a, b int) int { return cmp.Compare(progress[a], progress[b]) })
	u.step = make([]int, len(progress))
	for step, latent := range u.order {
		u.step[latent] = step
	}
	return positions
}

// crowd is the most observed values that wait for one latent.
const crowd = 4

// places returns each row's place in the elimination, from 0, given where the entries lie.
//
// An observed value follows the last latent that it reads, which is stable however little noise there is. Values
// that wait together all come to touch each other, so those beyond a crowd go before their first latent instead.
func (u *unknowns) places(rows, columns []int) []int {
	latents := len(u.order)
	first, last := slices.Repeat([]int{u.long}, u.observed+u.ties), slices.Repeat([]int{-1}, u.observed+u.ties)
	for e, row := range rows {
		if value, latent := row-latents-1, columns[e]; value >= 0 && latent > 0 && latent <= latents && u.step[latent] < u.long {
			first[value], last[value] = min(first[value], u.step[latent]), max(last[value], u.step[latent])
		}
	}
	// Gap k lies before the latent of step k.
	gaps, waiting, starts := last, make([]int, latents+1), make([]int, latents+2)
	for value := range gaps {
		if gaps[value]++; u.noisy && value < u.observed && gaps[value] > 0 && waiting[gaps[value]] == crowd {
			gaps[value] = first[value]
		} else {
			waiting[gaps[value]]++
		}
		starts[gaps[value]+1]++
	}
	places := make([]int, u.size()+1)
	for step, latent := range u.order {
		starts[step+1] += starts[step] + 1
		places[latent] = starts[step+1] - 1
	}
	for value, gap := range gaps {
		places[latents+1+value] = starts[gap]
		starts[gap]++
	}
	places[u.size()] = u.size() - 1
	return places
}
