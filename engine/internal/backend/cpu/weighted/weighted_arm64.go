package weighted

func assemblyKernels() []*Kernels { return []*Kernels{&neonKernels} }
