package rowwise

func assemblyKernels() []*Kernels { return []*Kernels{&neonKernels} }
