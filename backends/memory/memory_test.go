package memory_test

import (
	"errors"
	"testing"

	"github.com/hbm-lang/hbm/backends/memory"
)

func TestReserveRefusesOnlyWhatCannotFit(t *testing.T) {
	if err := memory.Reserve(16 << 20); err != nil {
		t.Error(err)
	}
	if err := memory.Reserve(1 << 55); !errors.Is(err, memory.ErrExhausted) {
		t.Errorf("32 petabytes gave %v", err)
	}
}
