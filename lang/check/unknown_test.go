package check_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/lang/check"
	"github.com/hbm-lang/hbm/parser"
)

func TestUnknownValueHidesOnlyWhatUsesIt(t *testing.T) {
	far := &ir.Function{Name: "far", Build: func(*ir.Call) ir.Value { return ir.Unknown{Reason: "out of reach"} }}
	lower := func(text string) error {
		file, _ := parser.File("m.hbm", []byte(text+"\nunit {\n observe y = far()[7] + [1, 2]\n}"))
		_, err := check.Model(file, check.Config{Library: (&ir.Library{}).With(far)})
		return err
	}
	if unchecked, ok := errors.AsType[*check.UncheckedError](lower("")); !ok || !strings.HasPrefix(unchecked.Error(), "m.hbm:3:14: far: out of reach") {
		t.Errorf("got %v", lower(""))
	}
	if err := lower("let a = b"); err == nil || !strings.Contains(err.Error(), "unknown name b") {
		t.Errorf("got %v", err)
	}
}
