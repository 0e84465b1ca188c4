package blend

func assemblyKernels() []*Kernels { return []*Kernels{&neonKernels} }
