package report

import "github.com/hbm-lang/hbm/runtime/result"

func measureSentences(*result.Posterior) []string { return nil }
