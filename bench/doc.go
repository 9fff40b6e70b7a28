// Package bench holds the benchmarks of whole runs, through the Go API. The script compare times the same
// workloads through the command, beside other tools.
package bench
