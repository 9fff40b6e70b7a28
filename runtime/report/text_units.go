package report

import "github.com/hbm-lang/hbm/runtime/result"

func (p *page) units(*result.Posterior) {}
