package delta

func assemblyKernels() []*Kernels { return []*Kernels{&neonKernels} }
