package result

// Empirical holds what goes with the posterior of a random measure.
type Empirical struct{}
