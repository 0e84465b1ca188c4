package kernel

import "golang.org/x/sys/cpu"

func assemblySets() (sets []*Set) {
	if cpu.ARM64.HasASIMDDP {
		sets = append(sets, &Set{Name: "NEON SDOT", tiles: sdotTiles, unpackers: neonUnpackers, simd: true})
	}
	return append(sets, &Set{Name: "NEON", tiles: neonTiles, unpackers: neonUnpackers, simd: true})
}
