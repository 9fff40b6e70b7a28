package maths

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"strings"

	"codeberg.org/sbinet/npyio/npy"
)

// maxRank bounds the dimensions of an array in a file.
const maxRank = 8

var errHeader = errors.New("the header is not that of a NumPy array; write the file with numpy.save")

// elementTypes holds the size and the reader of each NumPy type of real numbers.
var elementTypes = map[string]struct {
	size int
	read func(*npy.Reader) ([]float64, error)
}{
	"f8": {8, readAs[float64]}, "f4": {4, readAs[float32]},
	"i8": {8, readAs[int64]}, "i4": {4, readAs[int32]}, "i2": {2, readAs[int16]}, "i1": {1, readAs[int8]},
	"u8": {8, readAs[uint64]}, "u4": {4, readAs[uint32]}, "u2": {2, readAs[uint16]}, "u1": {1, readAs[uint8]},
	"b1": {1, readFlags},
}

func decodeNumPy(name string, content []byte) (a array, err error) {
	defer func() {
		if recover() != nil { // npyio slices the header without checking its form
			err = errHeader
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
	}()
	// Version 2 gives the header's length in four bytes, and npyio allocates as much as they say.
	const version, headerLength, header = 6, 8, 12
	if len(content) < header || content[version] > 1 && int64(binary.LittleEndian.Uint32(content[headerLength:])) > int64(len(content)) {
		return a, errHeader
	}
	rest := bytes.NewReader(content)
	r, err := npy.NewReader(rest)
	if err != nil {
		return a, errHeader
	}
	about := r.Header.Descr
	element, known := elementTypes[strings.Trim(about.Type, "'<>|=")]
	if !known {
		return a, fmt.Errorf("the type %.40q is not one of real numbers; save the array with astype(float)", about.Type)
	}
	size := float64(element.size)
	for _, length := range about.Shape {
		size *= float64(max(length, 0))
	}
	switch {
	case len(about.Shape) > maxRank:
		return a, fmt.Errorf("an array may have at most %d dimensions", maxRank)
	case size == 0:
		return a, errors.New("the array is empty")
	case size != float64(rest.Len()):
		return a, fmt.Errorf("the shape %v does not fit the %d bytes of data; the file is damaged", about.Shape, rest.Len())
	}
	values, err := element.read(r)
	return array{values, about.Shape, about.Fortran}, err
}

type realNumber interface {
	float64 | float32 | int64 | int32 | int16 | int8 | uint64 | uint32 | uint16 | uint8
}

func readAs[T realNumber](r *npy.Reader) ([]float64, error) {
	return readWith(r, func(v T) float64 { return float64(v) })
}

func readFlags(r *npy.Reader) ([]float64, error) {
	return readWith(r, func(set bool) float64 {
		if set {
			return 1
		}
		return 0
	})
}

func readWith[T realNumber | bool](r *npy.Reader, convert func(T) float64) ([]float64, error) {
	var stored []T
	err := r.Read(&stored)
	values := make([]float64, len(stored))
	for i, v := range stored {
		values[i] = convert(v)
	}
	return values, err
}
