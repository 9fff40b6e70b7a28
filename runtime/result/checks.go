package result

// Checks says whether the data contradict the model.
type Checks struct{}
