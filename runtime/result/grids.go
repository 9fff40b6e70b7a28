package result

// Grids says how much the grids matter to a posterior. Its figures are null if no axis can be coarsened, or if a
// parameter is a function.
type Grids struct {
	// GridShift is the most that a parameter moves, in posterior standard deviations, when the axes have half as
	// many cells.
	GridShift      *Number `json:"grid_shift"`
	GridShiftError *Number `json:"grid_shift_error"`
	// GridAxes gives the same for each axis alone. One that cannot be coarsened is left out.
	GridAxes []AxisShift `json:"grid_axes,omitempty"`
}

// AxisShift is the effect of coarsening one axis on the parameter that it moves most.
type AxisShift struct {
	Axis       string `json:"axis"`
	Param      string `json:"param"`
	Shift      Number `json:"shift"`
	ShiftError Number `json:"shift_error"`
}
