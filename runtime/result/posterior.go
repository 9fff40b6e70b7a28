package result

// Posterior is the result of the posterior task, for one likelihood and one data set.
type Posterior struct {
	Header
	Likelihood string `json:"likelihood"`
	// At is the truth, if the data are simulated.
	At        At   `json:"at"`
	Simulated bool `json:"simulated"`
	Units     int  `json:"units"`
	// Values holds the fewest and the most values that a unit has.
	Values  [2]int `json:"values"`
	Missing int    `json:"missing"`
	// Method says how the likelihood was computed.
	Method string `json:"method"`

	Params   []string          `json:"params"`
	Estimate map[string]Number `json:"estimate"`
	LogLik   Number            `json:"loglik"`
	// LogLikError is 0 unless the likelihood is simulated.
	LogLikError Number `json:"loglik_error"`
	Level       Number `json:"level"`
	// Names lists the keys of Summary, and CurveNames those of Curves, in the model's order.
	Names      []string           `json:"names"`
	Summary    map[string]Summary `json:"summary"`
	CurveNames []string           `json:"curve_names"`
	Curves     map[string]Curve   `json:"curves"`

	Limit       *Limit  `json:"limit"`
	BvMDistance *Number `json:"bvm_distance"`
	// Calibration is set for the calibrated likelihood.
	Calibration *Calibration `json:"calibration,omitempty"`
	Sampler     Sampler      `json:"sampler"`

	Grids
	PerUnit
	Checks
	Empirical
	Display
	Chains

	// Draws holds the draws of each key of Summary, by chain.
	Draws map[string][][]float64 `json:"-"`
}

// Summary describes the posterior of one number.
type Summary struct {
	Mean   Number `json:"mean"`
	SD     Number `json:"sd"`
	Lower  Number `json:"lower"`
	Median Number `json:"median"`
	Upper  Number `json:"upper"`
	// MCSE is the whole Monte Carlo error of the mean, that of the likelihood included.
	MCSE    Number `json:"mcse"`
	ESSBulk Number `json:"ess_bulk"`
	ESSTail Number `json:"ess_tail"`
	RHat    Number `json:"rhat"`
}

// Curve describes the posterior of a function. A field over several axes is flattened, the first slowest.
type Curve struct {
	Axes []string `json:"axes"`
	// Grid holds the coordinates of the first axis, and Grids those of each.
	Grid  Vector `json:"grid"`
	Grids Matrix `json:"grids"`
	Mean  Vector `json:"mean"`
	// Lower and Upper are pointwise. The bands hold whole curves: one has a constant radius, and the other
	// is weighted by the pointwise standard deviation.
	Lower         Vector `json:"lower"`
	Upper         Vector `json:"upper"`
	BandLower     Vector `json:"band_lower"`
	BandUpper     Vector `json:"band_upper"`
	BandRadius    Number `json:"band_radius"`
	WeightedLower Vector `json:"weighted_lower"`
	WeightedUpper Vector `json:"weighted_upper"`
}

// Limit is a normal law for the parameters, in the order of Params.
type Limit struct {
	Mean Vector `json:"mean"`
	Cov  Matrix `json:"cov"`
}

// Calibration says how the surrogate was corrected.
type Calibration struct {
	Information
	// SurrogateCoverage is how often the surrogate's own interval would cover each parameter, in the limit.
	SurrogateCoverage map[string]Number `json:"surrogate_coverage"`
	// Alone is the posterior without calibration, for one or two parameters.
	Alone *Posterior `json:"surrogate_alone,omitempty"`
}

// Sampler says how the draws were made.
type Sampler struct {
	Method      string `json:"method"`
	Chains      int    `json:"chains"`
	Draws       int    `json:"draws"`
	Divergences int    `json:"divergences"`
	// ModeMasses holds the probability of each mode.
	ModeMasses Vector `json:"mode_masses"`
}
