package result

// Display holds what the figures need beyond the summaries. It is filled only on request, and is no part
// of the JSON.
type Display struct {
	// Truth holds the true values of the keys of Summary and Curves, if the data are simulated.
	Truth map[string][]float64 `json:"-"`
	// Marginals and Series set the data beside the posterior predictive law.
	Marginals []Marginal `json:"-"`
	Series    []Series   `json:"-"`
	// Fields holds draws of the random functions in a unit, at the estimate.
	Fields []Field `json:"-"`
	// Undrawn says what could not be computed, and why.
	Undrawn []string `json:"-"`
}

// Marginal is one observed column over all the units, and values that the fitted model gives it.
type Marginal struct {
	Name            string
	Data, Predicted []float64
}

// Series is observations in order of some input, each with its predictive interval.
type Series struct {
	// Unit is empty if the points belong to different units.
	Unit, Input, Name string
	// Counted says that X only numbers the points, so that nothing lies between them.
	Counted              bool
	X, Data              []float64
	Lower, Middle, Upper []float64
}

// Field is a few draws of a function on one axis, or one draw of a function on two.
type Field struct {
	// Name includes the place of the slice, for a function on more axes.
	Name  string
	Axes  []string
	Grids [][]float64
	// Draws is laid out as [draw][point], the first axis slowest.
	Draws [][]float64
}
