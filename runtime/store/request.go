package store

import (
	"maps"
	"slices"
)

// Request is all that decides the bits of a run, apart from the clock.
type Request struct {
	versioned
	Version string `json:"hbm"`
	// Build is the hash of the program, which tells apart two builds of one version.
	Build  string `json:"build_sha256"`
	Vector string `json:"vector_path"`
	Seed   uint64 `json:"seed"`
	Model  string `json:"model"`
	// Data is the name of the data file or design, if there is one. DataGiven says that it takes the place of
	// the model's data statement.
	Data      string            `json:"data,omitempty"`
	DataGiven bool              `json:"data_given,omitempty"`
	Set       map[string]string `json:"set,omitempty"`
	Do        []string          `json:"do,omitempty"`
	// Files holds the hash of the model, its imports, the files that it reads and the data, by name.
	Files map[string]string `json:"sha256"`
}

// JSON returns the request as it is stored.
func (r Request) JSON() []byte {
	r.versioned = current
	return encode(r)
}

// fingerprint names the work that belongs to the request.
func (r Request) fingerprint() string { return Hash(r.JSON())[:16] }

// Difference names something in which two requests differ, or returns "".
func (r Request) Difference(other Request) string {
	switch {
	case r.Version != other.Version:
		return "the version of hbm (" + r.Version + " and " + other.Version + ")"
	case r.Build != other.Build:
		return "the build of hbm"
	case r.Vector != other.Vector:
		return "the vector path (" + r.Vector + " and " + other.Vector + "), which HBM_VECTOR sets"
	case r.Seed != other.Seed:
		return "the seed"
	case r.Model != other.Model || r.Data != other.Data || r.DataGiven != other.DataGiven:
		return "the name of the model or the data"
	case !maps.Equal(r.Set, other.Set):
		return "--set"
	case !slices.Equal(r.Do, other.Do):
		return "--do"
	}
	for _, name := range slices.Sorted(maps.Keys(r.Files)) {
		if r.Files[name] != other.Files[name] {
			return "the contents of " + name
		}
	}
	if len(r.Files) != len(other.Files) {
		return "the files that they read"
	}
	return ""
}
