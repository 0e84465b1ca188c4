package launch

import (
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/sys/keys"
)

// whileRenewed grants a request, and returns when the rank no longer renews it.
func whileRenewed(stream protocol.Stream, renewed func()) {
	for err := launchrpc.Write(stream, launchrpc.Reply{}); err == nil; {
		renewed()
		var request launchrpc.Request
		err = launchrpc.Read(stream.Within(launchrpc.Lease), &request)
		if !request.Keys && !request.Linger {
			return
		}
	}
}

// passKeys gives rank 0 every key, Ctrl-C included. If the rank freezes, the
// terminal is ours again.
func (s *stdio) passKeys(stream protocol.Stream) {
	if !s.terminal[0] || !s.grabbed.CompareAndSwap(false, true) {
		return
	}
	defer s.grabbed.Store(false)
	if release, err := keys.Grab(int(s.files[0].Fd())); err == nil {
		defer release()
		whileRenewed(stream, func() {})
	}
}

// linger puts off killing the ranks, for as long as one of them asks.
func (l *launcher) linger(stream protocol.Stream) {
	whileRenewed(stream, func() { l.lingerUntil.Store(new(time.Now().Add(launchrpc.Lease))) })
}

// lingering returns how much longer the ranks are to be spared, if at all.
func (l *launcher) lingering() time.Duration {
	if until := l.lingerUntil.Load(); until != nil {
		return time.Until(*until)
	}
	return 0
}
