package vec

const (
	gemmRows = 6 // the rows that one call of gemmSIMD takes
	dotsRows = 2 // the rows that one call of dotsSIMD takes

	// A panel of b fits in the first-level cache.
	panelDepth, panelWidth = 128, 32
	panelSize              = panelDepth * panelWidth
)

// Gemm sets dst[i*ldd+j] = Σ_p a(i,p)·b[p*ldb+j] for i < m, j < n and p < k.
// Here a.Row and a.Col are any strides. dst must not overlap a or b.
func Gemm(dst []float64, ldd int, a Operand, b []float64, ldb, m, n, k int) {
	if !startProduct(dst, ldd, m, n, k) {
		return
	}
	require(within(a.Data, a.Row, a.Col, m, k) && within(b, ldb, 1, k, n))
	switch {
	case active == portable:
		gemmPortable(dst, ldd, &a, b, ldb, m, n, k)
	case n == 1 && ldd == 1 && a.Row == 1:
		// The transposed product fills the lanes.
		gemmSIMD(&dst[0], m, &b[0], 0, ldb, &a.Data[0], a.Col, 1, m, k, 0)
	case m > 4*gemmRows && k*n > 4*panelSize:
		gemmPanels(dst, ldd, &a, b, ldb, m, n, k)
	default:
		for i := 0; i < m; i += gemmRows {
			gemmSIMD(&dst[i*ldd], ldd, &a.Data[i*a.Row], a.Row, a.Col, &b[0], ldb, min(gemmRows, m-i), n, k, 0)
		}
	}
}

// startProduct checks the m×n result of a product, and reports whether there
// are sums to take. Empty sums it sets to zero.
func startProduct(dst []float64, ldd, m, n, k int) bool {
	if m == 0 || n == 0 {
		return false
	}
	require(within(dst, ldd, 1, m, n))
	for i := 0; k == 0 && i < m; i++ {
		clear(dst[i*ldd:][:n])
	}
	return k != 0
}

// gemmPanels packs b panel by panel, and runs a block of rows of a, which stays
// in the second-level cache, past each.
func gemmPanels(dst []float64, ldd int, a *Operand, b []float64, ldb, m, n, k int) {
	const block = 64 * gemmRows
	var store [panelSize + lineValues]float64
	panel := &aligned(store[:])[0]
	for top := 0; top < m; top += block {
		for p := 0; p < k; p += panelDepth {
			depth := min(panelDepth, k-p)
			for j := 0; j < n; j += panelWidth {
				width := min(panelWidth, n-j)
				copySIMD(panel, &b[p*ldb+j], ldb, 1, depth, width)
				for i := top; i < min(top+block, m); i += gemmRows {
					gemmSIMD(&dst[i*ldd+j], ldd, &a.Data[i*a.Row+p*a.Col], a.Row, a.Col,
						panel, width, min(gemmRows, m-i), width, depth, min(p, 1))
				}
			}
		}
	}
}

func gemmPortable(dst []float64, ldd int, a *Operand, b []float64, ldb, m, n, k int) {
	for i := range m {
		sums := dst[i*ldd:][:n]
		clear(sums)
		for p := range k {
			left := a.at(i, p)
			for j, right := range b[p*ldb:][:n] {
				sums[j] += left * right
			}
		}
	}
}

// Dots sets dst[i*ldd+j] = Σ_p a[i*lda+p]·b[j*ldb+p] for i < m, j < n and p < k.
// dst must not overlap a or b.
func Dots(dst []float64, ldd int, a []float64, lda int, b []float64, ldb, m, n, k int) {
	if !startProduct(dst, ldd, m, n, k) {
		return
	}
	require(within(a, lda, 1, m, k) && within(b, ldb, 1, n, k))
	switch {
	case active == portable:
		for i := range m {
			for j := range n {
				dst[i*ldd+j] = dot(a[i*lda:][:k], b[j*ldb:][:k])
			}
		}
	case n == 1 && ldd == 1:
		// The transposed product takes four sums at a time.
		dotsSIMD(&dst[0], m, &b[0], ldb, &a[0], lda, 1, m, k)
	default:
		// All of a runs past a few rows of b, which stay in the first-level cache.
		width := n
		if m > dotsRows && n*k > panelSize {
			width = max(4, panelSize/k&^3)
		}
		for j := 0; j < n; j += width {
			for i := 0; i < m; i += dotsRows {
				dotsSIMD(&dst[i*ldd+j], ldd, &a[i*lda], lda, &b[j*ldb], ldb, min(dotsRows, m-i), min(width, n-j), k)
			}
		}
	}
}

func dot(a, b []float64) (sum float64) {
	for i, x := range a {
		sum += x * b[i]
	}
	return sum
}
