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
