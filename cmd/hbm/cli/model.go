package cli

import (
	"encoding/json"
	"os"
	"strings"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/ir"
)

// modelFlags are the flags of the commands that load a model.
type modelFlags struct {
	config  hbm.Config
	options hbm.Options
	set     []string
}

// newModelFlags declares the flags of a command that runs a model.
func newModelFlags(flags *pflag.FlagSet, library *ir.Library) *modelFlags {
	f := newOfflineFlags(flags, library)
	f.config.Offline = false
	flags.StringArrayVar(&f.config.AllowRemote, "allow-remote", nil, "let the model call a server on `HOST` or HOST:PORT; may repeat")
	return f
}

// newOfflineFlags declares the flags of a command that only looks at a model.
func newOfflineFlags(flags *pflag.FlagSet, library *ir.Library) *modelFlags {
	f := &modelFlags{config: hbm.Config{Library: library, Offline: true}}
	flags.StringArrayVar(&f.set, "set", nil, "replace a const, as `name=expr`; may repeat")
	f.options.Seed = flags.Uint64("seed", 1, "seed `N` of every random number")
	flags.IntVar(&f.options.Threads, "threads", 0, "use `N` cores, by default all; the results do not change")
	return f
}

func (f *modelFlags) addData(flags *pflag.FlagSet) {
	flags.StringVar(&f.options.Data, "data", "", "read the data from `FILE`; - is standard input")
}

func (f *modelFlags) load(path string) (*hbm.Model, error) {
	f.config.Set = map[string]string{}
	for _, setting := range f.set {
		name, value, ok := strings.Cut(setting, "=")
		if !ok {
			return nil, usagef("--set %s: expected name=expr", setting)
		}
		f.config.Set[strings.TrimSpace(name)] = value
	}
	if f.options.Threads < 0 || f.options.Budget < 0 {
		return nil, usagef("--threads and --budget cannot be negative")
	}
	if f.options.Data == "-" {
		f.options.Data, f.options.DataReader = "stdin", os.Stdin
	}
	return hbm.Load(path, f.config)
}

func printJSON[T any](value T) error {
	encoder := json.NewEncoder(os.Stdout)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
