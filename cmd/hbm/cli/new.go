package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm/examples"
	"github.com/hbm-lang/hbm/ir"
)

var newCommand = &command{
	name: "new", arguments: "[NAME]", most: 1,
	summary:  "Copy an example and its data into this folder, or list the examples.",
	examples: []string{"hbm new", "hbm new square_integral && hbm run square_integral.hbm"},
	setUp: func(*pflag.FlagSet, *ir.Library) action {
		return func(_ context.Context, arguments []string) error {
			all := examples.All()
			if len(arguments) == 0 {
				_, err := fmt.Print(listExamples(all))
				return err
			}
			name := strings.TrimSuffix(arguments[0], ".hbm")
			index := slices.IndexFunc(all, func(e examples.Example) bool { return e.Name == name || path.Base(e.Name) == name })
			if index < 0 {
				return usagef("there is no example %q\n\n%s", name, listExamples(all))
			}
			return writeExample(all[index].Files())
		}
	},
}

func listExamples(all []examples.Example) string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	for _, e := range all {
		fmt.Fprintf(table, "  %s\t%s\n", e.Name, e.Summary)
	}
	table.Flush()
	return "\"hbm new NAME\" copies one of these into this folder:\n\n" + text.String()
}

// writeExample writes the files that are not there yet, or nothing if another file has the name of one.
func writeExample(files []examples.File) error {
	var absent []examples.File
	for _, f := range files {
		switch present, err := os.ReadFile(f.Path); {
		case errors.Is(err, fs.ErrNotExist):
			absent = append(absent, f)
		case err != nil:
			return err
		case !bytes.Equal(present, f.Text):
			return fmt.Errorf("%s exists and differs from the example; move it away, or use another folder", f.Path)
		}
	}
	for _, f := range absent {
		if err := create(f.Path, f.Text); err != nil {
			return err
		}
		fmt.Println("wrote", f.Path)
	}
	_, err := fmt.Printf("Run it with: hbm run %s\n", files[0].Path)
	return err
}

// create writes a file that must not exist.
func create(name string, text []byte) error {
	if err := os.MkdirAll(filepath.Dir(name), 0o777); err != nil {
		return err
	}
	file, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err != nil {
		return err
	}
	_, err = file.Write(text)
	return errors.Join(err, file.Close())
}
