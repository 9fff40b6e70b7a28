package ir

import (
	"errors"
	"fmt"
)

// Error is a fault in a model that was found while its graph was being built.
type Error struct {
	Message string
	cause   error
}

func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// Failf abandons the graph building in progress. The nearest [Try] returns the message.
func Failf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	panic(&Error{err.Error(), errors.Unwrap(err)})
}

// Try calls build and returns what it gave to [Failf], if anything.
func Try(build func()) (err error) {
	defer func() {
		switch failure := recover().(type) {
		case nil:
		case *Error:
			err = failure
		default:
			panic(failure)
		}
	}()
	build()
	return nil
}
