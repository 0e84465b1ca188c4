package launch

import (
	"context"
	"os"
	"os/signal"
	"strings"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
)

// Interrupted is the cause of a context that a signal cancelled.
type Interrupted struct {
	Signal syscall.Signal
}

const interruptedBy = "interrupted by "

func (e *Interrupted) Error() string { return interruptedBy + unix.SignalName(e.Signal) }

// TellsOfSignal reports whether err quotes an [Interrupted]. Another rank's
// error arrives only as text.
func TellsOfSignal(err error) bool { return strings.Contains(err.Error(), interruptedBy+"SIG") }

// Is makes an interruption a kind of [context.Canceled].
func (e *Interrupted) Is(target error) bool { return target == context.Canceled }

// ExitCode is the status that a shell gives to a process killed by the signal.
func (e *Interrupted) ExitCode() int { return 128 + int(e.Signal) }

// NotifyContext returns a context that SIGINT, SIGTERM or SIGHUP cancels, with an
// [Interrupted] cause. A later signal kills the process, so that a second Ctrl-C
// always works.
func NotifyContext(parent context.Context) (ctx context.Context, stop func()) {
	ctx, cancel := context.WithCancelCause(parent)
	signals := make(chan os.Signal, 1)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(signals, sig)
		}
	}
	stopped := make(chan struct{})
	go func() {
		defer signal.Stop(signals)
		select {
		case sig := <-signals:
			cancel(&Interrupted{sig.(syscall.Signal)})
		case <-stopped:
		}
		// Some senders, such as timeout(1), signal both a process and its group.
		select {
		case <-time.After(250 * time.Millisecond):
		case <-stopped:
		}
	}()
	return ctx, sync.OnceFunc(func() {
		cancel(nil)
		close(stopped)
	})
}

// ForwardedSignals are those worth sending on [Job.Signals]. Each is passed to
// every rank, and SIGTSTP suspends both the ranks and this process.
func ForwardedSignals() []os.Signal {
	return []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGWINCH}
}
