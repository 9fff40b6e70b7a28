package syntax

import (
	"strings"
	"unicode/utf8"

	"github.com/hbollon/go-edlib"
)

// Nearest returns the candidate that name is most likely a misspelling of, or
// "" if none is close. Letter case is ignored, and the earlier candidate wins a tie.
func Nearest(name string, candidates []string) string {
	word := strings.ToLower(name)
	length := utf8.RuneCountInString(word)
	best, bound := "", min((length+1)/3, 4)+1
	for _, candidate := range candidates {
		other := strings.ToLower(candidate)
		if gap := length - utf8.RuneCountInString(other); max(gap, -gap) >= bound {
			continue
		}
		// A swap of neighbours counts as one edit.
		if d := edlib.OSADamerauLevenshteinDistance(word, other); d < bound {
			best, bound = candidate, d
		}
	}
	return best
}
