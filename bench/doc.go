// Package bench holds the benchmarks of whole runs, through the Go API. The script compare times the same
// workloads through the command, beside other tools, and survey times the models in the folder wide.
package bench
