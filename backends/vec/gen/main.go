// Gen writes the assembly of package vec. Run it in this folder:
//
//	go run . [name ...]
//
// It writes the named files, or all of them. Each name gives ../name_amd64.s,
// the declarations ../name_amd64.go, and the stand-ins ../name_other.go.
//
// Kernels are written once, against package simd. To add some, add one file
// here that registers them:
//
//	func init() { files["axpy"] = axpy }
//
//	func axpy(f *simd.File) {
//		f.Kernel("axpySIMD", "(y, x *float64, a float64, n int)", func(u *simd.Unit) {
//			y, x, a := u.Arg("y"), u.Arg("x"), u.Broadcast(u.ArgAt("a"))
//			u.Sweep(u.ArgAt("n"), []int{4, 1}, func(s simd.Span) {
//				s.Store(s.In(y), u.AddProduct(s.Load(s.In(y)), a, s.Load(s.In(x))))
//			})
//		})
//	}
//
// Then give package vec a wrapper that checks the bounds and calls the kernel,
// or its portable version if active == portable, and a test under onEachPath.
package main

import (
	"log"
	"maps"
	"os"
	"slices"

	"github.com/hbm-lang/hbm/backends/vec/gen/simd"
)

// files maps the name of each assembly file to the function that fills it.
var files = map[string]func(*simd.File){}

func main() {
	log.SetFlags(0)
	names := os.Args[1:]
	if len(names) == 0 {
		names = slices.Sorted(maps.Keys(files))
	}
	for _, name := range names {
		fill, ok := files[name]
		if !ok {
			log.Fatalf("gen: no kernels are registered as %q", name)
		}
		f := simd.NewFile()
		fill(f)
		if err := f.Write("../" + name); err != nil {
			log.Fatalf("gen: %s: %v", name, err)
		}
	}
}
