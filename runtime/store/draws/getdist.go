package draws

import (
	"fmt"
	"slices"
	"strings"

	"github.com/hbm-lang/hbm/runtime/result"
)

// getDist returns the files of a GetDist sample whose root is "getdist", by name.
func getDist(fit *result.Posterior, columns []column) map[string][]byte {
	var names, ranges []byte
	var row []float64
	for _, c := range columns {
		name, derived := c.spelled(".", ".", ""), "*"
		if slices.Contains(fit.Params, c.name) {
			derived = ""
		}
		label := `\mathrm{` + strings.ReplaceAll(c.spelled("[", ",", "]"), "_", `\_`) + "}"
		names = fmt.Appendf(names, "%s%s\t%s\n", name, derived, label)
		if support, known := fit.Support[c.name]; known {
			ranges = fmt.Appendf(ranges, "%s\t%s\t%s\n", name, bound(support[0]), bound(support[1]))
		}
	}
	files := map[string][]byte{"getdist.paramnames": names, "getdist.ranges": ranges}
	for chain, draws := range columns[0].chains {
		var text []byte
		for i := range draws {
			row = append(row[:0], 1, -entry(recordOf(fit, chain).LogDensity, i))
			for _, c := range columns {
				row = append(row, c.chains[chain][i])
			}
			text = appendRow(text, ' ', row)
		}
		files[fmt.Sprintf("getdist_%d.txt", chain+1)] = text
	}
	return files
}

// bound writes an end of a range, where N stands for none.
func bound(x float64) string {
	if !result.Number(x).IsFinite() {
		return "N"
	}
	return fmt.Sprint(x)
}
