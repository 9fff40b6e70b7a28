// Package guard holds the conditions that library functions put on their arguments. An argument is named
// as in "the rate of gamma".
package guard

import "github.com/hbm-lang/hbm/ir"

// Positive returns x, which fails unless it is above 0.
func Positive(x *ir.Node, argument string) *ir.Node {
	return x.Require(x.Positive(), argument+" must be positive")
}

// NonNegative returns x, which fails if it is below 0.
func NonNegative(x *ir.Node, argument string) *ir.Node {
	return x.Require(x.Graph.Number(0).LessEqual(x), argument+" must not be negative")
}
