// Package memfd shares memory between the processes of one machine.
//
// The memory is an anonymous file. It has no name in /dev/shm or anywhere else,
// so the kernel frees it with the last process that maps it, however that ends.
// Another process opens it through its creator's entry in /proc.
package memfd

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// Ticket tells another process where to find a Region. It is plain bytes, to be
// sent by any means.
type Ticket [32]byte

// Region is one process's mapping of shared memory.
type Region struct {
	// Bytes starts on a page, and is valid until Close. It is zero at first, and
	// a page takes no memory until it is touched.
	Bytes []byte

	ticket Ticket
	fd     int // -1 unless this process created the Region and still offers it
}

// Ticket returns what Open needs, for a Region from Create. It is good until
// Withdraw or Close.
func (r *Region) Ticket() Ticket { return r.ticket }

// Withdraw frees the descriptor behind the Ticket, once everyone has opened the
// Region. The memory stays shared.
func (r *Region) Withdraw() {
	if r.fd >= 0 {
		unix.Close(r.fd)
		r.fd = -1
	}
}

// Close unmaps the Region from this process. Others keep their mappings.
func (r *Region) Close() error {
	r.Withdraw()
	mapped := r.Bytes
	r.Bytes = nil
	if mapped == nil {
		return nil
	}
	return os.NewSyscallError("munmap", unix.Munmap(mapped))
}

// ErrCannotShare means that a Ticket leads to nothing that this process may open.
var ErrCannotShare = errors.New("the processes cannot share memory")
