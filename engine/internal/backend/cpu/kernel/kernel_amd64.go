package kernel

import "golang.org/x/sys/cpu"

func assemblySets() (sets []*Set) {
	x := &cpu.X86
	// Every CPU with AVX2 and FMA also has F16C, for which there is no flag.
	if !x.HasAVX2 || !x.HasFMA {
		return nil
	}
	if x.HasAVX512F && x.HasAVX512BW {
		if x.HasAVX512VNNI {
			sets = append(sets, &Set{Name: "AVX-512 VNNI", tiles: vnniTiles, simd: true})
		}
		sets = append(sets, &Set{Name: "AVX-512", tiles: avx512Tiles, simd: true})
	}
	return append(sets, &Set{Name: "AVX2", tiles: avx2Tiles, simd: true})
}
