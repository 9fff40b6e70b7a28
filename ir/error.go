package ir

import "fmt"

// Error is a fault in a model that was found while its graph was being built.
type Error struct{ Message string }

func (e *Error) Error() string { return e.Message }

// Failf abandons the graph building in progress. The nearest [Try] returns the message.
func Failf(format string, args ...any) {
	panic(&Error{fmt.Sprintf(format, args...)})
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
