package report

import "github.com/hbm-lang/hbm/runtime/result"

func gridSentences(*result.Posterior) []string { return nil }
