//go:build !amd64 && !arm64

package blend

func assemblyKernels() []*Kernels { return nil }
