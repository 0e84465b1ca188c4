package p2p

import (
	"time"

	"golang.org/x/sys/unix"
)

// tcpStateOf returns the zero state unless fd is a TCP socket that is retrying. A
// process that does not read causes no retries, since its kernel answers for it.
func tcpStateOf(fd int) tcpState {
	info, err := unix.GetsockoptTCPInfo(fd, unix.IPPROTO_TCP, unix.TCP_INFO)
	if err != nil || info.Retransmits == 0 && info.Probes <= 1 {
		return tcpState{}
	}
	state := tcpState{retrying: true, sinceAck: time.Duration(info.Last_ack_recv) * time.Millisecond}
	local, _ := unix.Getsockname(fd) // a connected socket has a name
	switch local := local.(type) {
	case *unix.SockaddrInet4:
		state.localPort = uint16(local.Port)
	case *unix.SockaddrInet6:
		state.localPort = uint16(local.Port)
	}
	return state
}
