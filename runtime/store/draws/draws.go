// Package draws writes posterior draws in the formats of other programs: Stan CSV and GetDist chains.
package draws

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/hbm-lang/hbm/runtime/result"
)

// Files returns the draws of a run's posteriors, by their paths within a folder of results. Each posterior
// has a folder that is named by its place among the results and its likelihood.
func Files(run *result.Run) map[string][]byte {
	files := map[string][]byte{}
	for i, r := range run.Results {
		fit, ok := r.(*result.Posterior)
		if !ok {
			continue
		}
		folder := fmt.Sprintf("draws/%d-%s/", i+1, word(fit.Likelihood, "-"))
		numbers := columnsOf(fit.Names, fit.Draws)
		all := slices.Concat(numbers, columnsOf(slices.Sorted(maps.Keys(fit.CurveDraws)), fit.CurveDraws))
		if len(all) == 0 {
			continue
		}
		for c := range all[0].chains {
			files[fmt.Sprintf("%schain-%d.csv", folder, c+1)] = stanChain(run, fit, all, c)
		}
		if len(numbers) > 0 {
			for name, text := range getDist(fit, numbers) {
				files[folder+name] = text
			}
		}
	}
	return files
}

// column is the draws of one number.
type column struct {
	name     string // as the results give it
	variable string // a word that no other variable has
	index    []int
	chains   [][]float64
}

var indexed = regexp.MustCompile(`^(.*)\[(\d+(?:,\d+)*)\]$`)

// columnsOf returns the columns in Stan's order, in which an array's first index runs fastest.
func columnsOf(names []string, draws map[string][][]float64) []column {
	var columns []column
	variables, places := map[string]string{}, map[string]int{}
	for _, name := range names {
		if len(draws[name]) == 0 {
			continue
		}
		c, array := column{name: name, chains: draws[name]}, name
		if parts := indexed.FindStringSubmatch(name); parts != nil {
			array = parts[1]
			for position := range strings.SplitSeq(parts[2], ",") {
				i, _ := strconv.Atoi(position)
				c.index = append(c.index, i)
			}
		}
		if variables[array] == "" {
			variable := word(array, "_")
			// Stan keeps the names that end in two underscores for the sampler.
			for places[variable] > 0 || variable == "" || strings.HasSuffix(variable, "__") {
				variable += "x"
			}
			variables[array], places[variable] = variable, len(places)+1
		}
		c.variable = variables[array]
		columns = append(columns, c)
	}
	slices.SortStableFunc(columns, func(a, b column) int {
		return cmp.Or(places[a.variable]-places[b.variable], slices.Compare(reversed(a.index), reversed(b.index)))
	})
	return columns
}

func reversed(index []int) []int {
	index = slices.Clone(index)
	slices.Reverse(index)
	return index
}

// spelled returns the variable with its index, as in a.1.2.
func (c column) spelled(before, between, after string) string {
	if len(c.index) == 0 {
		return c.variable
	}
	return c.variable + before + strings.ReplaceAll(strings.Trim(fmt.Sprint(c.index), "[]"), " ", between) + after
}

var notInWord = regexp.MustCompile(`[^\pL\pN]`)

// word replaces all but letters and digits, so that no reader takes a name for syntax.
func word(text, filler string) string { return notInWord.ReplaceAllString(text, filler) }

// recordOf returns the sampler's record of a chain, which is empty if there was no sampler.
func recordOf(fit *result.Posterior, chain int) result.Record { return entry(fit.Records, chain) }

// entry returns values[i], or zero if there is none.
func entry[T any](values []T, i int) (value T) {
	if i < len(values) {
		return values[i]
	}
	return value
}

// appendRow appends a line with the shortest digits that give the values back.
func appendRow(text []byte, separator byte, values []float64) []byte {
	for _, v := range values {
		text = append(strconv.AppendFloat(text, v, 'g', -1, 64), separator)
	}
	text[len(text)-1] = '\n'
	return text
}
