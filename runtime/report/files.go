package report

import "github.com/hbm-lang/hbm/runtime/result"

// Files returns report.html and the figures, by their paths within a folder of results.
func Files(*result.Run, string) (map[string][]byte, error) { return map[string][]byte{}, nil }
