package result

// Coverage is the result of the coverage task.
type Coverage struct {
	Header
	Level      Number `json:"level"`
	Replicates int    `json:"replicates"`
	// Likelihoods and Names list the keys of each point's Methods, in order.
	Likelihoods []string `json:"likelihoods"`
	Names       []string `json:"names"`
	// Levels lists the nominal levels of each ByLevel.
	Levels Vector          `json:"levels"`
	Points []CoveragePoint `json:"points"`
}

// CoveragePoint is a study at one truth and one number of units.
type CoveragePoint struct {
	At    At  `json:"at"`
	Units int `json:"units"`
	// Methods is keyed by likelihood, and then by parameter or report.
	Methods map[string]map[string]Performance `json:"methods"`
	// Failed counts the replicates in which some likelihood gave no answer, and FailedBy does so for each.
	Failed   int            `json:"failed"`
	FailedBy map[string]int `json:"failed_by"`
}

// Performance describes the intervals for one quantity, or the bands for a curve, over the replicates.
type Performance struct {
	// Coverage counts a failed replicate as a miss.
	Coverage      Number `json:"coverage"`
	CoverageError Number `json:"coverage_error"`
	Width         Number `json:"width"`
	WidthError    Number `json:"width_error"`
	// Bias and Spread are the mean error and the standard deviation of the posterior mean. For a curve they
	// are those at the point where each is largest.
	Bias        Number `json:"bias"`
	BiasError   Number `json:"bias_error"`
	Spread      Number `json:"spread"`
	SpreadError Number `json:"spread_error"`
	// ByLevel is the coverage at each of the study's Levels.
	ByLevel Vector `json:"by_level"`
}
