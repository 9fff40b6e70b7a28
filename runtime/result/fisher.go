package result

// Fisher is the result of the fisher task.
type Fisher struct {
	Header
	Params []string      `json:"params"`
	Points []FisherPoint `json:"points"`
}

// FisherPoint holds the informations of one unit at one point.
type FisherPoint struct {
	At     At     `json:"at"`
	Method string `json:"moments"`
	Information
	// Exact is the true information, or nil where only its lower bound can be trusted.
	Exact           Matrix `json:"exact"`
	ExactError      Matrix `json:"exact_error"`
	ExactLower      Matrix `json:"exact_lower"`
	ExactLowerError Matrix `json:"exact_lower_error"`
	// ExactUpper is the information of the complete data. It is sought only where the lower bound is
	// still rising.
	ExactUpper      Matrix `json:"exact_upper,omitempty"`
	ExactUpperError Matrix `json:"exact_upper_error,omitempty"`
	ExactMethod     string `json:"exact_method,omitempty"`
	// Where some parameters are functions, Efficient is the information about the others, and Ordinary
	// what it would be if the functions were known.
	Efficient      Matrix `json:"efficient,omitempty"`
	EfficientError Matrix `json:"efficient_error,omitempty"`
	Ordinary       Matrix `json:"ordinary,omitempty"`
	OrdinaryError  Matrix `json:"ordinary_error,omitempty"`
}

// Information holds V, J and G.
type Information struct {
	Surrogate          Matrix `json:"surrogate"`
	SurrogateError     Matrix `json:"surrogate_error"`
	ScoreVariance      Matrix `json:"score_variance"`
	ScoreVarianceError Matrix `json:"score_variance_error"`
	Godambe            Matrix `json:"godambe"`
	GodambeError       Matrix `json:"godambe_error"`
}
