package offheap

import "golang.org/x/sys/unix"

// adviseHugePages spares a pass over the weights most of its TLB misses.
func adviseHugePages(b []byte) {
	_ = unix.Madvise(b, unix.MADV_HUGEPAGE) // some kernels have none
}
