//go:build !amd64 && !arm64

package delta

func assemblyKernels() []*Kernels { return nil }
