// Package random supplies the points that latent variables are simulated on:
// keys for independent streams, scrambled Sobol points and Gaussian quadrature.
// Everything is a pure function of its key and index, so results do not depend
// on how work is split among threads.
package random

import "github.com/hbm-lang/hbm/backends/vec"

// Key returns the key of the stream that serves a purpose, such as "latents",
// at an index, such as (chain, step). Different arguments give unrelated keys.
func Key(seed uint64, purpose string, index ...uint64) uint64 {
	key := absorb(absorb(0, seed), uint64(len(purpose)))
	for i := range len(purpose) {
		key = absorb(key, uint64(purpose[i]))
	}
	for _, i := range index {
		key = absorb(key, i)
	}
	return key
}

// absorb folds a word into a key. It is a bijection in each argument.
func absorb(key, word uint64) uint64 {
	return vec.Mix(key + (word+1)*vec.Golden)
}
