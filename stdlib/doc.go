// Package stdlib is the library that every model sees: the functions that its subpackages build in
// Go, and the definitions in the hbm folder, which are written in the language on top of them.
package stdlib
