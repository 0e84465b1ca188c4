package launch

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"golang.org/x/sys/unix"
	"golang.org/x/term"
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
	signals := make(chan os.Signal, 4)
	for _, sig := range []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP} {
		if !signal.Ignored(sig) { // as under nohup
			signal.Notify(signals, sig)
		}
	}
	stopped := make(chan struct{})
	diverted := new(atomic.Bool)
	go func() {
		defer signal.Stop(signals)
		for waiting := true; waiting; {
			select {
			case sig := <-signals:
				if waiting = sig == syscall.SIGHUP && diverted.Load(); !waiting {
					cancel(&Interrupted{sig.(syscall.Signal)})
				}
			case <-stopped:
				waiting = false
			}
		}
		// Some senders, such as timeout(1), signal both a process and its group.
		select {
		case <-time.After(250 * time.Millisecond):
		case <-stopped:
		}
	}()
	return context.WithValue(ctx, divertedKey{}, diverted), sync.OnceFunc(func() {
		cancel(nil)
		close(stopped)
	})
}

// divertedKey holds, in a context of NotifyContext, whether SIGHUP is to leave it alone.
type divertedKey struct{}

// hangUps is SIGHUP for a job that heals. It asks for a reload, unless it comes from
// a terminal that has gone.
type hangUps struct {
	signals    chan os.Signal
	tethered   bool      // the job ends with this process's terminal
	last       time.Time // of a signal
	seen, gone time.Time // when the terminal was last there, and first missed
}

// divertHangUps keeps SIGHUP from cancelling ctx, until stop is called.
func divertHangUps(ctx context.Context) (h *hangUps, stop func()) {
	h = &hangUps{signals: make(chan os.Signal, 1), tethered: !signal.Ignored(syscall.SIGHUP) && hasTerminal(), seen: time.Now()}
	signal.Notify(h.signals, syscall.SIGHUP)
	diverted, ok := ctx.Value(divertedKey{}).(*atomic.Bool)
	if !ok {
		diverted = new(atomic.Bool)
	}
	diverted.Store(true)
	return h, func() {
		diverted.Store(false)
		signal.Stop(h.signals)
	}
}

// fromLostTerminal reports whether the last signal has proved to be a real hang-up,
// and must be called often. A shell may send one a moment before or after its terminal
// goes. A terminal that goes with none has let the job go, as after disown.
func (h *hangUps) fromLostTerminal() bool {
	const lookEvery, moment = time.Second, 3 * time.Second
	now := time.Now()
	switch {
	case !h.tethered:
	case h.gone.IsZero() && now.Sub(h.seen) < lookEvery && now.Sub(h.last) > moment:
	case h.gone.IsZero() && hasTerminal():
		h.seen = now
	case h.gone.IsZero():
		h.gone = now
	}
	return !h.gone.IsZero() && h.gone.Sub(h.last).Abs() < moment
}

// hasTerminal reports whether this process has a controlling terminal that is still connected.
func hasTerminal() bool {
	fd, err := unix.Open("/dev/tty", unix.O_RDONLY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0)
	if err != nil {
		return errors.Is(err, unix.EMFILE) || errors.Is(err, unix.ENFILE) || errors.Is(err, unix.EBUSY)
	}
	defer unix.Close(fd)
	return term.IsTerminal(fd)
}

// ForwardedSignals are those worth sending on [Job.Signals]. Each is passed to
// every rank, and SIGTSTP suspends both the ranks and this process.
func ForwardedSignals() []os.Signal {
	return []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGQUIT, syscall.SIGTSTP, syscall.SIGCONT, syscall.SIGWINCH}
}
