package task

import (
	"context"
	"math"

	"github.com/hbm-lang/hbm/runtime/posterior"
	"github.com/hbm-lang/hbm/runtime/result"
)

func (q *fitRequest) addGridShift(ctx context.Context, fit *posterior.Fit, out *result.Posterior) error {
	moves, err := fit.GridMoves(ctx)
	if err != nil || moves == nil {
		return err
	}
	overall := q.largestShift(moves.All, out)
	out.GridShift, out.GridShiftError = &overall.Shift, &overall.ShiftError
	for _, move := range moves.ByAxis {
		out.GridAxes = append(out.GridAxes, q.largestShift(move, out))
	}
	return nil
}

// largestShift measures a move by the parameter for which it is the most standard deviations.
func (q *fitRequest) largestShift(move posterior.GridMove, out *result.Posterior) result.AxisShift {
	largest := result.AxisShift{Axis: move.Axes[0]}
	for i, name := range q.Names {
		sd := out.Summary[name].SD
		if shift := result.Number(math.Abs(move.Step[i])) / sd; sd > 0 && shift >= largest.Shift {
			largest.Param, largest.Shift, largest.ShiftError = name, shift, result.Number(move.Error[i])/sd
		}
	}
	return largest
}
