package simd

// And returns a & b.
func (u *Unit) And(a, b V) V { return u.Op(u.pick("VPANDQ", "VPAND"), b, a) }

// Or returns a | b.
func (u *Unit) Or(a, b V) V { return u.Op(u.pick("VPORQ", "VPOR"), b, a) }

// Xor returns a ^ b.
func (u *Unit) Xor(a, b V) V { return u.Op(u.pick("VPXORQ", "VPXOR"), b, a) }

// XorInto sets dst to dst ^ a ^ b.
func (u *Unit) XorInto(dst, a, b V) {
	if u.wide() {
		u.update("VPTERNLOGQ", dst, immediate(0x96), b, a)
		return
	}
	u.update("VPXOR", dst, u.Xor(a, b), dst)
}

// ShiftLeft returns a << n.
func (u *Unit) ShiftLeft(a V, n int) V { return u.Op("VPSLLQ", immediate(n), a) }

// ShiftRight returns a >> n, with zeros shifted in.
func (u *Unit) ShiftRight(a V, n int) V { return u.Op("VPSRLQ", immediate(n), a) }

// RotateLeft returns a rotated by n bits.
func (u *Unit) RotateLeft(a V, n int) V {
	if u.wide() {
		return u.Op("VPROLQ", immediate(n), a)
	}
	return u.Or(u.ShiftLeft(a, n), u.ShiftRight(a, 64-n))
}

// AddInt returns a + b modulo 2⁶⁴.
func (u *Unit) AddInt(a, b V) V { return u.Op("VPADDQ", b, a) }

// MulInt returns a·c modulo 2⁶⁴.
func (u *Unit) MulInt(a V, c uint64) V {
	if u.wide() {
		return u.Op("VPMULLQ", u.Bits(c), a)
	}
	times := func(a V, c uint64) V { return u.Op("VPMULUDQ", u.Bits(c), a) }
	cross := u.AddInt(times(u.ShiftRight(a, 32), c), times(a, c>>32))
	return u.AddInt(times(a, c), u.ShiftLeft(cross, 32))
}

// Float returns the float64 nearest to the unsigned integer a.
func (u *Unit) Float(a V) V {
	if u.wide() {
		return u.Op("VCVTUQQ2PD", a)
	}
	high := u.Sub(u.Or(u.ShiftRight(a, 32), u.Const(0x1p84)), u.Const(0x1p84+0x1p52))
	return u.Add(high, u.Or(u.And(a, u.Bits(1<<32-1)), u.Const(0x1p52)))
}

// Spread returns the integer a in every lane.
func (u *Unit) Spread(a Int) V {
	x := u.XMM()
	u.emit("VMOVQ", x, a)
	return u.Op("VPBROADCASTQ", V{x})
}
