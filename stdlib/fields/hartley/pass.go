package hartley

import "github.com/hbm-lang/hbm/backends/vec"

// panelVectors is the number of vectors of columns that are transformed together.
const panelVectors = 4

// pass transforms the first axis of an array [in][lines][lanes], and writes [lines][out][lanes].
type pass struct {
	in, out, lines, lanes int
	group                 int // the lines of one panel
	program
	panel []float64
}

func newPass(period, in, out, lines, lanes int) *pass {
	p := &pass{in: in, out: out, lines: lines, lanes: lanes, group: min(lines, (panelVectors*vec.Lanes()+lanes-1)/lanes)}
	p.program = compile(period, in, out)
	p.panel = vec.Make((p.first + out) * p.group * lanes)
	return p
}

func (p *pass) run(dst, src []float64) {
	for line := 0; line < p.lines; line += p.group {
		group := min(p.group, p.lines-line)
		width := group * p.lanes
		vec.Copy(p.panel, vec.Operand{Data: src[line*p.lanes:], Row: p.lines * p.lanes, Col: 1}, p.in, width)
		p.sums.Apply(p.panel, p.panel, width)
		p.butterflies.Apply(p.panel, width)
		for i := range group {
			result := vec.Operand{Data: p.panel[p.first*width+i*p.lanes:], Row: width, Col: 1}
			vec.Copy(dst[(line+i)*p.out*p.lanes:], result, p.out, p.lanes)
		}
	}
}
