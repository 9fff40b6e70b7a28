package result

// Empirical holds what goes with the posterior of an unknown distribution or hazard.
type Empirical struct {
	// Measure is set if the parameter is a random measure.
	Measure *Measure `json:"measure,omitempty"`
	// Paths holds a few posterior draws of each key of Curves that has one axis, as [draw][point].
	Paths map[string]Matrix `json:"paths,omitempty"`
	// Classical holds the estimates that use no prior, for the keys of Curves and Summary that have one.
	Classical map[string]Classical `json:"empirical,omitempty"`
	// Corrected holds, for the keys of Curves, the posterior less the bias of a Pitman–Yor prior, and
	// CorrectedSummary the same for the keys of Summary.
	Corrected        map[string]Corrected `json:"corrected,omitempty"`
	CorrectedSummary map[string]Summary   `json:"corrected_summary,omitempty"`
}

// Measure describes a random measure's prior, and the data that bear on it.
type Measure struct {
	Name  string `json:"name"`
	Prior string `json:"prior"`
	// Observations counts the values or times, and Distinct the different values or times of events, K.
	Observations int `json:"observations"`
	Distinct     int `json:"distinct"`
	// Bias is σK/n for a Pitman–Yor prior with the discount σ: the weight that the posterior moves from
	// the data to the prior's base.
	Bias *Number `json:"bias,omitempty"`
	// Inflation is set for a prior of hazards. It holds the least and the greatest multiple of the true
	// hazard that the posterior settles on.
	Inflation Vector `json:"inflation,omitempty"`
}

// Classical is an estimate of a curve on its grid, or of one number.
type Classical struct {
	// Name labels it: "empirical distribution", "Nelson–Aalen", "Kaplan–Meier" and the like.
	Name   string `json:"name"`
	Values Vector `json:"values"`
}

// Corrected is the posterior of a curve after its bias is taken out.
type Corrected struct {
	Curve
	// Bias is what was taken from the posterior mean at each point.
	Bias Vector `json:"bias"`
}
