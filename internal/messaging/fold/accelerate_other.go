//go:build !amd64 && !arm64

package fold

func accelerate(t table) table { return t }
