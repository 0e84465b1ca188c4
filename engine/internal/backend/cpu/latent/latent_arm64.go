package latent

func assemblyKernels() []*Kernels { return []*Kernels{&neonKernels} }
