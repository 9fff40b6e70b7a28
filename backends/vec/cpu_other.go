//go:build !amd64 || purego

package vec

func bestPath() path { return portable }
