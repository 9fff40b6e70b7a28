package report

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/runtime/result"
)

// mattersShift is the shift past which a grid is too coarse. A second-order method is then off by about a tenth
// of a standard deviation on the model's own grid.
const mattersShift = 0.3

func gridSentences(r *result.Posterior) []string {
	if r.GridShift == nil || len(r.GridAxes) == 0 {
		return nil
	}
	shift, err := *r.GridShift, *r.GridShiftError
	worst := slices.MaxFunc(r.GridAxes, func(a, b result.AxisShift) int { return cmp.Compare(a.Shift, b.Shift) })
	if shift-2*err <= mattersShift && worst.Shift-2*worst.ShiftError <= mattersShift {
		verdict := "the grid is fine enough"
		if shift > mattersShift {
			verdict = "that is on the edge of mattering"
		}
		return []string{fmt.Sprintf("With half as many grid cells the estimate moves by %s; %s.", deviations(shift, err), verdict)}
	}
	var axes []string
	for _, a := range r.GridAxes {
		if a.Shift >= worst.Shift/2 {
			axes = append(axes, a.Axis)
		}
	}
	return []string{fmt.Sprintf("The grid matters: with half as many cells along %s, %s moves by %s. Give %s more points.",
		worst.Axis, worst.Param, deviations(worst.Shift, worst.ShiftError), strings.Join(axes, " and "))}
}

// deviations writes a number of standard deviations, with its error if that would show.
func deviations(shift, err result.Number) string {
	if err < 0.005 {
		return fmt.Sprintf("%.2f sd", shift)
	}
	return fmt.Sprintf("%.2f ± %.2f sd", shift, err)
}
