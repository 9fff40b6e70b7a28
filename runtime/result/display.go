package result

// Display holds what the figures need beyond the summaries.
type Display struct{}
