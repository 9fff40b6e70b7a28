// Command hbm checks, simulates and fits hierarchical models. Run "hbm help" for its commands.
package main

import (
	"os"

	"github.com/hbm-lang/hbm/cmd/hbm/cli"
	"github.com/hbm-lang/hbm/stdlib"
)

func main() { os.Exit(cli.Main(stdlib.Library())) }
