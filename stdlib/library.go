package stdlib

import (
	"embed"
	"io/fs"
	"slices"

	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/stdlib/dist"
	"github.com/hbm-lang/hbm/stdlib/fields"
	"github.com/hbm-lang/hbm/stdlib/linear"
	"github.com/hbm-lang/hbm/stdlib/maths"
	"github.com/hbm-lang/hbm/stdlib/measures"
	"github.com/hbm-lang/hbm/stdlib/observed"
	"github.com/hbm-lang/hbm/stdlib/ode"
	"github.com/hbm-lang/hbm/stdlib/paths"
	"github.com/hbm-lang/hbm/stdlib/pde"
	"github.com/hbm-lang/hbm/stdlib/remote"
)

//go:embed hbm/*.hbm
var embedded embed.FS

// Library returns all library functions, and the sources in the order of their names.
func Library() *ir.Library {
	return &ir.Library{
		Functions: slices.Concat(
			maths.Functions(),
			dist.Functions(),
			paths.Functions(),
			fields.Functions(),
			measures.Functions(),
			observed.Functions(),
			linear.Functions(),
			pde.Functions(),
			ode.Functions(),
			remote.Functions(),
		),
		Sources: sources(),
	}
}

func sources() []ir.Source {
	// Neither call can fail: the pattern is well formed, and the files are in the binary.
	names, _ := fs.Glob(embedded, "hbm/*.hbm")
	all := make([]ir.Source, len(names))
	for i, name := range names {
		text, _ := embedded.ReadFile(name)
		all[i] = ir.Source{Name: "stdlib/" + name, Text: string(text)}
	}
	return all
}
