package syntax

import "strings"

// Nearest returns the candidate that name is most likely a misspelling of, or
// "" if none is close. Letter case is ignored, and the earlier candidate wins a tie.
func Nearest(name string, candidates []string) string {
	word := []rune(strings.ToLower(name))
	best, bound := "", min((len(word)+1)/3, 4)+1
	for _, candidate := range candidates {
		other := []rune(strings.ToLower(candidate))
		if max(len(word)-len(other), len(other)-len(word)) >= bound {
			continue
		}
		if d := editDistance(word, other); d < bound {
			best, bound = candidate, d
		}
	}
	return best
}

// editDistance counts the insertions, deletions, replacements and swaps of
// neighbours that turn a into b.
func editDistance(a, b []rune) int {
	older, old, row := make([]int, len(b)+1), make([]int, len(b)+1), make([]int, len(b)+1)
	for j := range row {
		row[j] = j
	}
	for i := range a {
		older, old, row = old, row, older
		row[0] = i + 1
		for j := range b {
			replace := old[j]
			if a[i] != b[j] {
				replace++
			}
			row[j+1] = min(replace, old[j+1]+1, row[j]+1)
			if i > 0 && j > 0 && a[i] == b[j-1] && a[i-1] == b[j] {
				row[j+1] = min(row[j+1], older[j-1]+1)
			}
		}
	}
	return row[len(b)]
}
