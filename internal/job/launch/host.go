package launch

import (
	"cmp"
	"context"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/bootstrap"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/link/outage"
	"github.com/goclust/goclust/internal/sys/cure"
)

// loginTime is allowed for each step of a start. It is well over LostAfter, since
// a login can be slow for ordinary reasons.
func (j Job) loginTime() time.Duration { return 4 * max(j.LostAfter, time.Second) }

// host is the launcher's side of one agent.
type host struct {
	launcher *launcher
	share    hostfile.Share
	local    bool
	crowded  bool // the job's own logins may be too many for a jump host
	silence  *outage.Watch
	answer   func(context.Context, protocol.Stream) // serves a request of one of its ranks
	voices   voices

	// These are for a job that heals.
	healing *protocol.Healing
	secret  string
	away    bool // it may well be off, so one login is not waited for alone

	loggedIn atomic.Bool
	platform bootstrap.Platform
	session  *protocol.Session // set before the host reports that it is ready
	copying  atomic.Bool

	// These belong to the goroutine that receives events.
	socket string // where its ranks reach the agent
	ended  bool
}

func (l *launcher) newHost(share hostfile.Share, local bool, answer func(context.Context, protocol.Stream)) *host {
	return &host{launcher: l, share: share, local: local, answer: answer, silence: protocol.NewWatch(l.job.LostAfter)}
}

// HostError is why a host could not start its ranks.
type HostError struct {
	Host string
	Err  error
}

func (e *HostError) Error() string { return "host " + e.Host + ": " + e.Err.Error() }

func (e *HostError) Unwrap() error { return e.Err }

var errSilent = errors.New("stopped answering")

// serve starts the agent and passes on its reports, until it is done or lost or
// ctx is done. The agent has exited, or been cut off, when serve returns.
func (h *host) serve(ctx context.Context) error {
	name := h.share.Host.Name
	child, err := h.start(ctx)
	if err != nil {
		return &HostError{name, err}
	}
	defer context.AfterFunc(ctx, func() { child.conn.Close() })()
	child.said.Reset()
	done, silent := h.runSession(ctx)
	child.stop(!silent)
	switch {
	case done:
		return nil
	case silent && h.healing != nil: // the keeper knows its ranks
		return fmt.Errorf("%w for %v", errSilent, h.launcher.job.LostAfter)
	case h.healing != nil:
		return fmt.Errorf("its agent or connection ended: %s", child.lastWords())
	case silent:
		return cure.Add(fmt.Errorf("%s (%s) %w for %v", h.ranks(), name, errSilent, h.launcher.job.LostAfter),
			"if the host is only slow, raise %s", jobenv.LostAfter)
	}
	return fmt.Errorf("lost %s (%s), whose agent or connection ended: %s", h.ranks(), name, child.lastWords())
}

func (h *host) ranks() string {
	if h.share.Count == 1 {
		return fmt.Sprintf("rank %d", h.share.First)
	}
	return fmt.Sprintf("ranks %d-%d", h.share.First, h.share.First+h.share.Count-1)
}

// runSession runs the session. Done means that the agent saw its part to the end.
func (h *host) runSession(ctx context.Context) (done, silent bool) {
	plan := h.launcher.plan
	plan.Host, plan.First, plan.Count = h.share.Host.Name, h.share.First, h.share.Count
	plan.Local, plan.Healing, plan.Secret = h.local, h.healing, cmp.Or(h.secret, plan.Secret)
	if plan.First == 0 {
		plan.Rank0Env = h.launcher.rank0Env
	}
	plan.Programs, plan.HostIndex = h.launcher.programsFor(h), h.launcher.hostIndex(h.share.First)

	var tasks sync.WaitGroup
	tasks.Go(func() { h.session.Send(protocol.Order{Plan: &plan}) })
	tasks.Go(func() { silent = h.session.Watch(ctx, h.silence, protocol.Order{}, h.reach) })
	tasks.Go(h.offerPrograms)
	h.launcher.tasks.Go(func() { h.session.Serve(func(stream protocol.Stream) { h.answer(ctx, stream) }) })
	h.launcher.tasks.Go(func() { h.show(h.session.Stdout, h.launcher.stdio.stdout) })
	h.launcher.tasks.Go(func() { h.show(h.session.Stderr, h.launcher.stdio.stderr) })

	for !done {
		var report protocol.Report
		if h.session.Receive(&report) != nil {
			break
		}
		done = report.Done
		if !done && report != (protocol.Report{}) {
			h.pass(report, plan.ServesGuests())
		}
	}
	// Output that has arrived can still be read from a closed session.
	h.session.Close()
	tasks.Wait()
	return done, silent
}

// pass gives a report to whatever decides on it.
func (h *host) pass(report protocol.Report, servesGuests bool) {
	l := h.launcher
	if report.Notice != "" {
		l.tasks.Go(func() { l.stdio.notice("%s", report.Notice) })
		return
	}
	if report.Ready || report.Master == nil && report.PMI == nil {
		l.events <- event{host: h, report: report}
	}
	if !servesGuests {
		return
	}
	if fault := l.serveGuests(h, report); fault != nil {
		l.events <- *fault
	}
}

func (h *host) show(stream io.Reader, to output) {
	speaking := make(map[int]int)
	err := protocol.ReadOutput(stream, func(rank int, data []byte) {
		voice := h.voices.of(rank)
		if last, ok := speaking[rank]; ok && last != voice {
			to.Leave(last)
		}
		speaking[rank] = voice
		if len(data) == 0 {
			to.Leave(voice)
		} else {
			to.Write(voice, data)
		}
	})
	if !errors.Is(err, io.EOF) {
		h.session.Close()
	}
	for _, voice := range speaking { // a lost host's ranks cannot say so themselves
		to.Leave(voice)
	}
}

// voices holds the number under which a console shows each newcomer of an agent.
// Any other process goes by the agent's number for it, which is its rank.
type voices struct{ byProcess sync.Map }

func (v *voices) set(process, voice int) { v.byProcess.Store(process, voice) }

func (v *voices) of(process int) int {
	if voice, ok := v.byProcess.Load(process); ok {
		return voice.(int)
	}
	return process
}

// offerPrograms answers the agent, if it asks for our copies of the programs or the MPI library.
func (h *host) offerPrograms() {
	stream := h.session.Program
	defer stream.Close()
	var library []*bootstrap.Binary
	for {
		var wish protocol.Wish
		err := binary.Read(stream, binary.BigEndian, &wish)
		switch i := int(wish.Index); {
		case err != nil:
		case wish.Library && !wish.Contents:
			library, err = h.offerLibrary(stream)
		case wish.Library && i < len(library) && library[i] != nil:
			err = h.copy(stream, library[i])
		case !wish.Library && i < len(h.launcher.guests.paths):
			err = h.offerProgram(stream, h.launcher.guests.paths[i], wish.Contents)
		default:
			return
		}
		if err != nil {
			return
		}
	}
}

func (h *host) offerProgram(stream io.Writer, path string, contents bool) error {
	program, err := h.launcher.binaries.Pick(path, h.platform, nil)
	switch {
	case err != nil:
		_ = gob.NewEncoder(stream).Encode(protocol.Offer{Refusal: err.Error()}) // the agent ends either way
		return err
	case contents:
		return h.copy(stream, program)
	}
	return gob.NewEncoder(stream).Encode(protocol.Offer{Hash: program.Hash, Size: program.Size, Loader: program.Loader})
}

func (h *host) copy(stream io.Writer, file *bootstrap.Binary) error {
	h.copying.Store(true)
	defer h.copying.Store(false)
	_, err := io.CopyN(stream, file.Contents(), file.Size) // the agent checks what arrives
	return err
}
