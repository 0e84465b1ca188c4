package memfd

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/binary"
	"fmt"
	"os"

	"golang.org/x/sys/unix"
)

// A Ticket holds a process ID, a descriptor, a size and a random name.
func (t *Ticket) path() string {
	return fmt.Sprintf("/proc/%d/fd/%d", binary.LittleEndian.Uint32(t[0:]), binary.LittleEndian.Uint32(t[4:]))
}

func (t *Ticket) size() int64 { return int64(binary.LittleEndian.Uint64(t[8:])) }

func (t *Ticket) name() string { return fmt.Sprintf("goclust-%x", t[16:]) }

// Create makes a Region of size bytes, which must be more than 0.
func Create(size int) (*Region, error) {
	r := new(Region)
	rand.Read(r.ticket[16:])
	var err error
	if r.fd, err = unix.MemfdCreate(r.ticket.name(), unix.MFD_CLOEXEC|unix.MFD_ALLOW_SEALING); err != nil {
		return nil, os.NewSyscallError("memfd_create", err)
	}
	binary.LittleEndian.PutUint32(r.ticket[0:], uint32(os.Getpid()))
	binary.LittleEndian.PutUint32(r.ticket[4:], uint32(r.fd))
	binary.LittleEndian.PutUint64(r.ticket[8:], uint64(size))
	if err = fixSize(r.fd, size); err == nil {
		r.Bytes, err = mapFile(r.fd, size)
	}
	if err != nil {
		r.Withdraw()
		return nil, err
	}
	return r, nil
}

// fixSize seals the size, since touching a page that was cut off is fatal.
func fixSize(fd, size int) error {
	if err := unix.Ftruncate(fd, int64(size)); err != nil {
		return os.NewSyscallError("ftruncate", err)
	}
	_, err := unix.FcntlInt(uintptr(fd), unix.F_ADD_SEALS, unix.F_SEAL_SHRINK|unix.F_SEAL_GROW|unix.F_SEAL_SEAL)
	return os.NewSyscallError("fcntl", err)
}

func mapFile(fd, size int) ([]byte, error) {
	b, err := unix.Mmap(fd, 0, size, unix.PROT_READ|unix.PROT_WRITE, unix.MAP_SHARED)
	return b, os.NewSyscallError("mmap", err)
}

// Open maps the Region that another process, or this one, has created.
func Open(t Ticket) (*Region, error) {
	// In another container the same numbers may mean any file or device. O_PATH
	// holds it without opening it, until its name has proved it to be ours.
	held, err := unix.Open(t.path(), unix.O_PATH|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrCannotShare, t.path(), err)
	}
	defer unix.Close(held)
	path := fmt.Sprint("/proc/self/fd/", held)
	var stat unix.Stat_t
	if name, _ := os.Readlink(path); name != "/memfd:"+t.name()+" (deleted)" || unix.Fstat(held, &stat) != nil || stat.Size != t.size() {
		return nil, fmt.Errorf("%w: %s is another file", ErrCannotShare, t.path())
	}
	fd, err := unix.Open(path, unix.O_RDWR|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, fmt.Errorf("%w: %s: %w", ErrCannotShare, t.path(), err)
	}
	defer unix.Close(fd)
	b, err := mapFile(fd, int(stat.Size))
	if err != nil {
		return nil, err
	}
	return &Region{Bytes: b, fd: -1}, nil
}

// Domain returns a text that is the same in processes that can expect to open
// each other's Regions, or "" if this one can share none. It differs between
// machines, containers and users. A security policy may still refuse an Open.
func Domain() string {
	boot, err := os.ReadFile("/proc/sys/kernel/random/boot_id")
	if err != nil || !canShare() {
		return ""
	}
	sum := sha256.New()
	fmt.Fprintln(sum, string(boot), os.Geteuid(), os.Getegid())
	for _, kind := range []string{"pid", "user", "net"} {
		namespace, _ := os.Readlink("/proc/self/ns/" + kind) // a kernel may lack the kind
		fmt.Fprintln(sum, namespace)
	}
	return fmt.Sprintf("%x", sum.Sum(nil)[:8])
}

func canShare() bool {
	// A process can always open its own descriptors, but only a dumpable one's
	// are open to others.
	if dumpable, err := unix.PrctlRetInt(unix.PR_GET_DUMPABLE, 0, 0, 0, 0); err != nil || dumpable != 1 {
		return false
	}
	created, err := Create(1)
	if err != nil {
		return false
	}
	defer created.Close()
	opened, err := Open(created.Ticket())
	return err == nil && opened.Close() == nil
}
