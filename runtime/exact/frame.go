package exact

import (
	"math"
	"slices"

	"gonum.org/v1/gonum/floats"
	"gonum.org/v1/gonum/mat"

	"github.com/hbm-lang/hbm/backends/vec"
)

// frame is a normal law for z, whose precision is the identity outside a subspace. Its densities, like that
// of the prior, leave out the power of 2π.
type frame struct {
	centre []float64
	// basis has rank orthonormal rows. In their coordinates the precision is lower·lowerᵀ, and root is lower⁻ᵀ.
	rank               int
	basis, lower, root []float64
	logPeak            float64 // the log density at the centre
}

func (f *frame) set(from *frame) {
	f.rank, f.logPeak = from.rank, from.logPeak
	f.centre, f.basis = append(f.centre[:0], from.centre...), append(f.basis[:0], from.basis...)
	f.lower, f.root = append(f.lower[:0], from.lower...), append(f.root[:0], from.root...)
}

func (f *frame) direction(j int) []float64 { return f.basis[j*len(f.centre):][:len(f.centre)] }

// leastPrecision keeps a law that is fitted to a flat or hollow place within twice the prior's width.
const leastPrecision = 0.25

// setPrecision takes a symmetric matrix, which it may change. Negative curvature counts by its size, and is
// reported.
func (f *frame) setPrecision(precision []float64) (hollow bool) {
	if f.factor(precision, leastPrecision) {
		return false
	}
	var eigen mat.EigenSym
	var vectors mat.Dense
	mended := mat.NewSymDense(f.rank, precision)
	ok := eigen.Factorize(mended, true)
	if mended.Zero(); ok {
		eigen.VectorsTo(&vectors)
		for j, value := range eigen.Values(nil) {
			mended.SymRankOne(mended, max(math.Abs(value), leastPrecision), vectors.ColView(j))
			hollow = hollow || value < 0
		}
	}
	for ridge := 1.0; !f.factor(precision, 0); ridge *= 100 {
		for j := range f.rank {
			precision[j*f.rank+j] += ridge
		}
	}
	return hollow
}

// factor reads the upper triangle, and reports whether every pivot exceeds the floor. The matrices are so
// small and so many that a library call would cost more than the work.
func (f *frame) factor(precision []float64, floor float64) bool {
	r, product := f.rank, 1.0
	lower, root := sized(&f.lower, r*r), sized(&f.root, r*r)
	clear(lower)
	clear(root)
	f.logPeak = 0
	for i := range r {
		for j := range i + 1 {
			rest := precision[j*r+i] - dot(lower[i*r:][:j], lower[j*r:])
			switch {
			case j < i:
				lower[i*r+j] = rest * root[j*r+j]
			case rest > floor:
				lower[i*r+i] = math.Sqrt(rest)
			default:
				return false
			}
		}
		root[i*r+i] = 1 / lower[i*r+i]
		for j := range i {
			root[j*r+i] = -dot(lower[i*r+j:i*r+i], root[j*r+j:]) * root[i*r+i]
		}
		if product *= lower[i*r+i]; product > 1e100 || i == r-1 {
			f.logPeak, product = f.logPeak+math.Log(product), 1
		}
	}
	return true
}

// dot is the product of a with the start of b, for short vectors.
func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}

// widened returns the law with the information in the data scaled down by a factor.
func (f *frame) widened(factor float64) *frame {
	r := f.rank
	wide, precision := &frame{centre: f.centre, rank: r, basis: f.basis}, make([]float64, r*r)
	for i := range r {
		for j := range r {
			precision[i*r+j] = dot(f.lower[i*r:][:r], f.lower[j*r:]) / factor
		}
		precision[i*r+i] += 1 - 1/factor
	}
	wide.setPrecision(precision)
	return wide
}

// covary multiplies v by the covariance.
func (w *worker) covary(f *frame, v []float64) {
	r := f.rank
	both := sized(&w.scratch[0], 2*r)
	along, white := both[:r], both[r:]
	clear(white)
	for i := range r {
		along[i] = dot(f.direction(i), v)
		for j := i; j < r; j++ {
			white[j] += f.root[i*r+j] * along[i]
		}
	}
	for i := range r {
		change := dot(white, f.root[i*r:]) - along[i]
		for e, b := range f.direction(i) {
			v[e] += change * b
		}
	}
}

// place sets n points, from first on, to the frame's images of standard normals u, laid out as [entry][point].
func (w *worker) place(f *frame, first int, u []float64, n int) {
	d, r, stride := w.dim, f.rank, len(w.owner)
	if r == d { // the basis is the identity
		vec.Gemm(w.points[first:], stride, rows(f.root, r), u, n, d, n, r)
		for e, c := range f.centre {
			floats.AddConst(c, w.points[e*stride+first:][:n])
		}
		return
	}
	z := sized(&w.scratch[0], d*n)
	if clear(z); r > 0 {
		along, change := sized(&w.scratch[1], r*n), sized(&w.scratch[2], r*n)
		vec.Gemm(along, n, rows(f.basis, d), u, n, r, n, d)
		vec.Gemm(change, n, rows(f.root, r), along, n, r, n, r)
		floats.Sub(change, along)
		vec.Gemm(z, n, transposed(f.basis, d), change, n, d, n, r)
	}
	vec.Binary(vec.Add, z, rows(z, n), column(f.centre), d, n)
	for e := range d {
		vec.Binary(vec.Add, w.points[e*stride+first:][:n], rows(z[e*n:], 0), rows(u[e*n:], 0), 1, n)
	}
}

// logDensity returns the frame's log density at n points, from first on. The next call overwrites it.
func (w *worker) logDensity(f *frame, first, n int) []float64 {
	d, r := w.dim, f.rank
	gap, logs := sized(&w.scratch[0], d*n), sized(&w.scratch[3], n)
	vec.Binary(vec.Sub, gap, rows(w.points[first:], len(w.owner)), column(f.centre), d, n)
	vec.SumProducts(logs, rows(gap, n), rows(gap, n), d, n)
	if r > 0 {
		along, white := sized(&w.scratch[1], r*n), sized(&w.scratch[2], r*n)
		vec.Gemm(along, n, rows(f.basis, d), gap, n, r, n, d)
		vec.Gemm(white, n, transposed(f.lower, r), along, n, r, n, r)
		for j := range r {
			for k, a := range along[j*n:][:n] {
				logs[k] += white[j*n+k]*white[j*n+k] - a*a
			}
		}
	}
	for k, square := range logs {
		logs[k] = f.logPeak - square/2
	}
	return logs
}

// component is a frame with its weight in a mixture.
type component struct {
	*frame
	logShare float64
}

// logMixture sets dst to the mixture's log density at the points from first on.
func (w *worker) logMixture(dst []float64, mixture []component, first int) {
	for k := range dst {
		dst[k] = math.Inf(-1)
	}
	for _, c := range mixture {
		logs := w.logDensity(c.frame, first, len(dst))
		for k, v := range logs {
			v += c.logShare
			dst[k], logs[k] = max(dst[k], v), -math.Abs(dst[k]-v)
		}
		vec.Unary(vec.Exp, logs, logs)
		vec.Unary(vec.Log1p, logs, logs)
		floats.Add(dst, logs)
	}
}

// holds reports whether z is within that many standard deviations of the centre.
func (w *worker) holds(f *frame, z []float64, deviations float64) bool {
	w.reserve(1)
	copy(w.points, z)
	return f.logPeak-w.logDensity(f, 0, 1)[0] < deviations*deviations/2
}

// orthonormalise makes the rows of length n orthonormal, by Gram–Schmidt done twice.
func orthonormalise(basis []float64, n int) {
	for i := range len(basis) / n {
		row := basis[i*n:][:n]
		for range 2 {
			for earlier := range slices.Chunk(basis[:i*n], n) {
				floats.AddScaled(row, -floats.Dot(row, earlier), earlier)
			}
		}
		floats.Scale(1/math.Sqrt(floats.Dot(row, row)), row)
	}
}
