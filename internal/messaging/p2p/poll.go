package p2p

import "golang.org/x/sys/unix"

// watchList is the argument of poll(2) for a set of peers.
type watchList struct {
	peers []*peer
	fds   []unix.PollFd
	ready []bool // needs no poll
}

func (l *watchList) reset() { l.peers, l.fds, l.ready = l.peers[:0], l.fds[:0], l.ready[:0] }

// add reports whether p is ready already.
func (l *watchList) add(p *peer) bool {
	fd, events, ready := p.conn.Watch(p.out.backlog())
	l.peers, l.ready = append(l.peers, p), append(l.ready, ready)
	l.fds = append(l.fds, unix.PollFd{Fd: int32(fd), Events: events})
	return ready
}
