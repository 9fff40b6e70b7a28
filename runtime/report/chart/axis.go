package chart

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"gonum.org/v1/plot"
)

// Axis describes one side of a panel.
type Axis struct {
	Label string
	// Min and Max fix the range if they differ. Otherwise it is that of the marks.
	Min, Max float64
	// FromZero starts the range at 0, Log makes it logarithmic, and Whole keeps ticks to whole numbers.
	FromZero, Log, Whole bool
	// Names labels the places 1, 2, … in place of numbers.
	Names []string
	// Bare leaves out the ticks' labels.
	Bare bool
}

// limits returns a range that holds the values and has some width.
func (a Axis) limits(values []float64) (from, to float64) {
	if a.Names != nil {
		return 0.4, float64(len(a.Names)) + 0.6
	}
	if a.Max-a.Min > resolution(a.Min, a.Max) && drawable(a.Max-a.Min) {
		return a.Min, a.Max
	}
	from, to = math.Inf(1), math.Inf(-1)
	for _, x := range values {
		if a.Log {
			x = math.Log10(x)
		}
		if drawable(x) {
			from, to = min(from, x), max(to, x)
		}
	}
	if from > to {
		from, to = 0, 1
	}
	grounded := a.FromZero && !a.Log && from >= 0
	if grounded {
		from = 0
	}
	margin := 0.04 * (to - from)
	if to-from <= resolution(from, to) {
		margin = max(0.1*math.Abs(to), 0.5)
	}
	if to += margin; !grounded {
		from -= margin
	}
	if a.Log {
		return math.Pow(10, max(from, -305)), math.Pow(10, min(to, 305))
	}
	return from, to
}

// resolution is the narrowest range around these ends that ticks can divide.
func resolution(from, to float64) float64 {
	return max(1e-11*max(math.Abs(from), math.Abs(to)), 1e-290)
}

// ticks returns a ticker for at most about that many round numbers.
func (a Axis) ticks(most int) plot.Ticker {
	return plot.TickerFunc(func(from, to float64) (ticks []plot.Tick) {
		switch {
		case a.Names != nil:
			for i, name := range a.Names {
				ticks = append(ticks, plot.Tick{Value: float64(i + 1), Label: plain(name, 56/len(a.Names))})
			}
		case a.Log && to > 8*from:
			ticks = powerTicks(from, to, most)
		default:
			ticks = roundTicks(from, to, most, a.Whole)
			if len(ticks) > 3 && len(ticks[0].Label) > 6 {
				ticks = roundTicks(from, to, 3, a.Whole)
			}
		}
		for i := range ticks {
			if a.Bare {
				ticks[i].Label = ""
			}
		}
		return ticks
	})
}

// RoundStep returns the least of 1, 2 and 5 times a power of ten that is at least x.
func RoundStep(x float64) float64 {
	power := math.Pow(10, math.Floor(math.Log10(x)))
	for _, factor := range []float64{1, 2, 5} {
		if factor*power >= x {
			return factor * power
		}
	}
	return 10 * power
}

func roundTicks(from, to float64, most int, whole bool) (ticks []plot.Tick) {
	step := RoundStep((to - from) / float64(most))
	if math.Floor(to/step) <= math.Ceil(from/step) {
		step = RoundStep(step / 2.6)
	}
	if whole {
		step = max(step, 1)
	}
	last, size := int(math.Floor(math.Log10(step)+1e-9)), max(math.Abs(from), math.Abs(to))
	for k := math.Ceil(from/step - 1e-9); k <= to/step+1e-9; k++ {
		x, label := min(max(k*step, from), to), "0"
		switch {
		case k == 0:
		case size >= 1e6 || size < 1e-3:
			label = fmt.Sprintf("%.*g", int(math.Floor(math.Log10(size)))-last+1, x)
		default:
			label = strconv.FormatFloat(x, 'f', max(-last, 0), 64)
		}
		ticks = append(ticks, plot.Tick{Value: x, Label: strings.ReplaceAll(label, "-", "−")})
	}
	return ticks
}

func powerTicks(from, to float64, most int) (ticks []plot.Tick) {
	decades := math.Log10(to) - math.Log10(from)
	factors, stride := []float64{1}, math.Ceil(decades/float64(most+1))
	if decades < 2.5 {
		factors = []float64{1, 3}
	}
	for power := stride * math.Floor(math.Log10(from)/stride); power <= math.Log10(to); power += stride {
		for _, factor := range factors {
			if x := factor * math.Pow(10, power); from <= x && x <= to {
				ticks = append(ticks, plot.Tick{Value: x, Label: fmt.Sprintf("%.5g", x)})
			}
		}
	}
	return ticks
}
