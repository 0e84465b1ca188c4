package handshake

import (
	"net"
	"os"
)

// SameUser reports whether the kernel vouches that the other end of a Unix socket
// belongs to this process's user.
func SameUser(conn net.Conn) bool {
	raw, err := conn.(*net.UnixConn).SyscallConn()
	if err != nil {
		return false
	}
	user := -1
	err = raw.Control(func(fd uintptr) { user = peerUser(int(fd)) })
	return err == nil && user == os.Geteuid()
}
