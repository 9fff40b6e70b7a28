package cli

import (
	"context"
	"strconv"

	"github.com/spf13/pflag"

	"github.com/hbm-lang/hbm"
	"github.com/hbm-lang/hbm/ir"
	"github.com/hbm-lang/hbm/runtime/result"
)

// storedCommands are the commands that work on a folder of results.
var storedCommands = []*command{mergeCommand, shardCommand}

var mergeCommand = &command{
	name: "merge", arguments: "DIR", least: 1, most: 1,
	summary:  "Join the shards in a folder, and finish their run there.",
	examples: []string{"hbm run model.hbm --out results --shard 1/2", "hbm run model.hbm --out results --shard 2/2", "hbm merge results"},
	setUp: func(flags *pflag.FlagSet, library *ir.Library) action {
		f, out := newFolderFlags(flags, library), newOutputFlags(flags)
		return func(ctx context.Context, arguments []string) error {
			return out.show(f.in(arguments[0]), func(o hbm.Options) (*result.Run, error) { return hbm.Merge(ctx, f.config, o) })
		}
	},
}

var shardCommand = &command{
	name: "shard", arguments: "DIR I", least: 2, most: 2,
	summary:  "Run one shard of a run that --slurm submitted; its jobs call this.",
	examples: []string{"hbm shard results 17"},
	setUp: func(flags *pflag.FlagSet, library *ir.Library) action {
		f, out := newFolderFlags(flags, library), &outputFlags{}
		out.addQuiet(flags)
		return func(ctx context.Context, arguments []string) error {
			index, err := strconv.Atoi(arguments[1])
			if err != nil {
				return usagef("%q is not the number of a shard", arguments[1])
			}
			return out.showShard(f.in(arguments[0]), func(o hbm.Options) error { return hbm.RunSubmitted(ctx, f.config, o, index) })
		}
	},
}

// folderFlags are the flags of the commands that find their model in a folder.
type folderFlags struct {
	config  hbm.Config
	threads uint16
}

func newFolderFlags(flags *pflag.FlagSet, library *ir.Library) *folderFlags {
	f := &folderFlags{config: hbm.Config{Library: library}}
	flags.Uint16Var(&f.threads, "threads", 0, "use `N` cores, by default all; the results do not change")
	flags.StringArrayVar(&f.config.AllowRemote, "allow-remote", nil, "let the model call a server on `HOST` or HOST:PORT; may repeat")
	return f
}

func (f *folderFlags) in(dir string) hbm.Options {
	return hbm.Options{Out: dir, Threads: int(f.threads)}
}
