package hostfile

import (
	"errors"
	"os"

	"golang.org/x/sys/unix"
)

// shutOutWriters returns false if some process has f open for writing. Otherwise
// none can open it so until f is closed, provided that the file is this user's and
// on a local disk.
func shutOutWriters(f *os.File) bool {
	// NFS and SMB refuse a lease in the same words whenever the server has delegated none.
	var fs unix.Statfs_t
	if unix.Fstatfs(int(f.Fd()), &fs) != nil {
		return true
	}
	switch uint32(fs.Type) {
	case unix.EXT4_SUPER_MAGIC, unix.XFS_SUPER_MAGIC, unix.BTRFS_SUPER_MAGIC, unix.F2FS_SUPER_MAGIC, unix.TMPFS_MAGIC, unix.OVERLAYFS_SUPER_MAGIC:
		_, err := unix.FcntlInt(f.Fd(), unix.F_SETLEASE, unix.F_RDLCK)
		return !errors.Is(err, unix.EAGAIN)
	}
	return true
}
