package result

// PerUnit holds the posteriors of the reports inside the unit block.
type PerUnit struct{}
