// Package lattice solves linear systems whose unknowns lie on a grid and are linked to their
// neighbours, for one system in each vector lane.
//
// An interval gives a tridiagonal matrix. Any other grid with a small cross-section is factored by
// nested dissection. A larger one is coarsened
// until it is small, and solved by BiCGStab with a multigrid cycle as its preconditioner. Either way
// the residual is checked, and a lane that fails the check is solved again by a complete LU
// factorisation, if there is room for one.
package lattice

import (
	"iter"
	"slices"
)

// MaxAxes is the most axes that a grid may have.
const MaxAxes = 3

// Point is a place on a grid, or the step from one place to another.
type Point [MaxAxes]int

// Neg returns the opposite step.
func (p Point) Neg() Point { return Point{-p[0], -p[1], -p[2]} }

// Plus returns one step followed by another.
func (p Point) Plus(q Point) Point { return Point{p[0] + q[0], p[1] + q[1], p[2] + q[2]} }

func (p Point) dot(q Point) int { return p[0]*q[0] + p[1]*q[1] + p[2]*q[2] }

// Pattern says where a matrix may have entries. Nodes are numbered with the first axis slowest.
//
// The matrix itself is a list of arrays over the nodes: the diagonal; for each link o, the entries
// A[i, i+o]; and, unless it is symmetric, for each link the entries A[i+o, i]. An entry must be 0 if
// its link leaves the grid or touches an isolated node.
type Pattern struct {
	Sizes     Point // 1 for an axis that the grid lacks
	Periodic  [MaxAxes]bool
	Links     []Point // steps of at most one node along each axis, without their opposites
	Symmetric bool
	Isolated  []bool // for each node, or nil
}

// Nodes returns the number of unknowns.
func (p *Pattern) Nodes() int { return p.Sizes[0] * p.Sizes[1] * p.Sizes[2] }

// Arrays returns the number of arrays in a matrix.
func (p *Pattern) Arrays() int { return p.returning(len(p.Links)) }

// returning gives the array that holds A[i+o, i] for the given link.
func (p *Pattern) returning(link int) int {
	if p.Symmetric {
		return 1 + link
	}
	return 1 + len(p.Links) + link
}

// Transpose reorders the arrays of a matrix into those of its transpose.
func Transpose[Array any](p *Pattern, matrix []Array) {
	for link := range p.Links {
		matrix[1+link], matrix[p.returning(link)] = matrix[p.returning(link)], matrix[1+link]
	}
}

// crossSection returns the number of nodes that it takes to cut the grid in two.
func (p *Pattern) crossSection() int { return p.Nodes() / slices.Max(p.Sizes[:]) }

func (p *Pattern) isolated(node int) bool { return p.Isolated != nil && p.Isolated[node] }

func (p *Pattern) place(node int) Point {
	row := node / p.Sizes[2]
	return Point{row / p.Sizes[1], row % p.Sizes[1], node % p.Sizes[2]}
}

func (p *Pattern) node(at Point) int { return (at[0]*p.Sizes[1]+at[1])*p.Sizes[2] + at[2] }

// move takes a step, round the periodic axes, and reports whether it ends on the grid.
func (p *Pattern) move(at, step Point) (to Point, inside bool) {
	inside = true
	for a, size := range p.Sizes {
		if to[a] = at[a] + step[a]; to[a] < 0 || to[a] >= size {
			if p.Periodic[a] {
				to[a] = (to[a] + size) % size
			} else {
				inside = false
			}
		}
	}
	return to, inside
}

// edge joins the node from to the node to, which lies one link further on.
type edge struct{ link, from, to int }

// edges lists the places off the diagonal where the matrix may have entries.
func (p *Pattern) edges() iter.Seq[edge] {
	return func(yield func(edge) bool) {
		for from := range p.Nodes() {
			if p.isolated(from) {
				continue
			}
			at := p.place(from)
			for link, step := range p.Links {
				to, inside := p.move(at, step)
				if inside && !p.isolated(p.node(to)) && !yield(edge{link, from, p.node(to)}) {
					return
				}
			}
		}
	}
}
