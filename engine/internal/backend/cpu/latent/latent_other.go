//go:build !amd64 && !arm64

package latent

func assemblyKernels() []*Kernels { return nil }
