package report

import (
	"fmt"

	"github.com/hbm-lang/hbm/runtime/result"
)

// checkSentences says nothing unless the data contradict the model.
func checkSentences(r *result.Posterior) []string {
	c := r.Check
	if c == nil || !c.Contradicted {
		return nil
	}
	return []string{fmt.Sprintf("The data contradict the model, so these intervals may mislead: %s.", c.Finding)}
}
