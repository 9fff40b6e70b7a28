package result

// Grids says how much the grids matter to a posterior.
type Grids struct{}
