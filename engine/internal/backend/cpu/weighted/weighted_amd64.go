package weighted

import "golang.org/x/sys/cpu"

func assemblyKernels() []*Kernels {
	switch x := &cpu.X86; {
	case !x.HasAVX2 || !x.HasFMA:
		return nil
	case !x.HasAVX512F || !x.HasAVX512DQ:
		return []*Kernels{&avx2Kernels}
	}
	return []*Kernels{&avx512Kernels, &avx2Kernels}
}
