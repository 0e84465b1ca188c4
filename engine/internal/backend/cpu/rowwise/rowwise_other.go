//go:build !amd64 && !arm64

package rowwise

func assemblyKernels() []*Kernels { return nil }
