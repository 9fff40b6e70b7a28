package result

// Checks says whether the data contradict the model.
type Checks struct {
	// Check is nil if there are too few units, or the check would cost more than the fit.
	Check *Check `json:"check"`
}

// Check compares the data with units that are simulated from the fitted model.
type Check struct {
	Units int `json:"units"` // that were looked at
	// PValue is that of the worst of several rank tests, allowing for their number, and Finding says what
	// that test saw.
	PValue       Number `json:"p_value"`
	Finding      string `json:"finding"`
	Contradicted bool   `json:"contradicted"`

	// The whitened residuals have mean 0 and standard deviation 1 if the model is right.
	ResidualMean Number `json:"residual_mean"`
	ResidualSD   Number `json:"residual_sd"`
	// Residuals holds evenly spaced quantiles of them, and Expected the same quantiles under the model.
	Residuals Vector `json:"residual_quantiles"`
	Expected  Vector `json:"expected_quantiles"`
	// ScoreRatio is the data's own variance of the surrogate's score over the model's, J, by parameter.
	ScoreRatio map[string]Number `json:"score_ratio"`
	// Outliers lists the units that the model would hardly ever produce, the worst first.
	Outliers []Outlier `json:"outliers"`
}

// Outlier is a unit with the root mean square of its whitened residuals.
type Outlier struct {
	Unit     string `json:"unit"`
	Distance Number `json:"distance"`
}
