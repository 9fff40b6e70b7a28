package report

import "github.com/hbm-lang/hbm/runtime/result"

func checkSentences(*result.Posterior) []string { return nil }
