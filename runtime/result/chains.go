package result

// Chains holds the sampler's own record of each draw.
type Chains struct{}
