// Package ir is the typed dataflow graph that a model is lowered to, with the interfaces for
// operators and laws and the passes over the graph.
//
// A [Node] is an array over named dimensions, and arithmetic broadcasts by a dimension's identity.
// Every operation carries along the dimensions that it does not act on. Draws, units, quadrature
// nodes and tangent directions are therefore just more dimensions: to vectorise a computation,
// [Substitute] a wider leaf. One of them, [Batch], has no fixed length; a back end runs over it in
// blocks.
//
// Nodes are immutable and hash-consed, and the builders simplify as they go. A builder that is
// given shapes or constants that make no sense calls [Failf], which [Try] turns into an error.
package ir
