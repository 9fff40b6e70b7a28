package result

// Plan says what a model defines and how it would be fitted.
type Plan struct {
	Definitions []Definition `json:"definitions"`
	// Units is 0 if the model has no data. Cases counts the units with distinct inputs.
	Units   int `json:"units"`
	Cases   int `json:"cases"`
	Missing int `json:"missing"`
	// Likelihood is the one that a default fit would use.
	Likelihood string `json:"likelihood"`
	Steps      []Step `json:"steps"`
}

// Definition is one named value.
type Definition struct {
	Keyword string `json:"keyword"`
	Name    string `json:"name"`
	Shape   string `json:"shape"`
	Law     string `json:"law,omitempty"`
}

// Step is one choice of the planner, or one of its costs.
type Step struct {
	Name   string `json:"name"`
	Detail string `json:"detail"`
}
