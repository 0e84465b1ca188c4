//go:build !amd64 && !arm64

package weighted

func assemblyKernels() []*Kernels { return nil }
