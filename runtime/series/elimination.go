package series

import (
	"math"

	"github.com/hbm-lang/hbm/ir"
)

// The costs of scalar work in vector operations: for each entry of the matrix, and for each product.
const entryCost, productCost = 60, 20

// elimination is the primitive log det Q + log det Σ + rᵀ·Σ⁻¹·r. Its arguments are the matrix's [layout] and the
// values of its entries.
type elimination struct {
	*layout
	// jet, if it is set, runs over the result and then its derivative in each entry.
	jet *ir.Dim
}

func (elimination) Name() string { return "sparse elimination" }

func (op elimination) Signature() ir.Signature {
	signature := ir.Signature{Args: []ir.Shape{{op.slot}, {op.entry}}, Shares: true}
	if op.jet != nil {
		signature.Result = ir.Shape{op.jet}
	}
	return signature
}

func (op elimination) Cost() float64 { return entryCost * float64(op.entry.Len) }

func (op elimination) Linearize(n *ir.Node, d []*ir.Node) (value, tangent *ir.Node) {
	op.jet = ir.NewDim("jet", 1+op.entry.Len, ir.Inner)
	both := ir.Apply(op, n.Args...)
	return both.Pick(op.jet, 0), ir.Contract(both.Slice(op.jet, 1, op.entry), d[1], op.entry)
}

// Kernel takes the lanes one by one.
func (op elimination) Kernel(lanes ir.Lanes) ir.Kernel {
	e := newEnvelope(op.size(), op.entry.Len)
	return func(out []float64, args [][]float64) error {
		of := func(arg, lane int) strided {
			if lanes.Shared[arg] {
				return strided{args[arg], 1}
			}
			return strided{args[arg][lane:], lanes.Count}
		}
		for lane := range lanes.Count {
			if lane == 0 || !lanes.Shared[0] {
				if err := e.shape(of(0, lane)); err != nil {
					return err
				}
			}
			total, negative := e.eliminate(of(1, lane))
			if out[lane] = total; negative != op.observed+op.ties || math.IsInf(total, -1) {
				out[lane] = math.NaN()
			}
			if op.jet != nil {
				e.differentiate(strided{out[lanes.Count+lane:], lanes.Count})
			}
		}
		return nil
	}
}

// strided is one lane of an array.
type strided struct {
	data   []float64
	stride int
}

func (s strided) at(i int) *float64 { return &s.data[i*s.stride] }
