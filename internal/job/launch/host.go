package launch

import (
	"cmp"
	"context"
	"encoding/gob"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/job/hostfile"
	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/bootstrap"
	"github.com/goclust/goclust/internal/job/launch/internal/console"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/link/outage"
	"github.com/goclust/goclust/internal/sys/cure"
)

// loginTime is allowed for each step of a start. It is well over LostAfter, since
// a login can be slow for ordinary reasons.
func (j Job) loginTime() time.Duration { return 4 * max(j.LostAfter, time.Second) }

// host is the launcher's side of one agent.
type host struct {
	run     *run
	share   hostfile.Share
	local   bool
	silence *outage.Watch

	platform bootstrap.Platform
	session  *protocol.Session // set before the host reports that it is ready
	copying  atomic.Bool

	// These belong to the goroutine that receives events.
	socket string // where its ranks reach the agent
	ended  bool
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
	case silent:
		return cure.Add(fmt.Errorf("%s (%s) %w for %v", h.ranks(), name, errSilent, h.run.job.LostAfter),
			"if the host is only slow, raise %s", jobenv.LostAfter)
	}
	return fmt.Errorf("lost %s (%s), whose agent or connection ended: %s", h.ranks(), name, child.lastWords())
}

// usualStartups is how many logins an sshd takes at once, unless told otherwise.
const usualStartups = 10

// start returns once the agent runs. It tries again for a while if the job's own
// logins may have been too many for a jump host.
func (h *host) start(ctx context.Context) (*child, error) {
	giveUp := time.Now().Add(h.run.job.loginTime())
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		nonce, argv := bootstrap.Nonce(), []string{h.run.self, protocol.AgentArg}
		if !h.local {
			argv = sshCommand(h.share.Host, h.run.job.LostAfter, bootstrap.Command(nonce))
		}
		child, err := startChild(argv, h.childEnv(), h.local)
		if err != nil {
			return nil, err
		}
		stop := context.AfterFunc(ctx, func() { child.conn.Close() })
		err = h.connect(child, nonce)
		stop()
		if err == nil {
			return child, nil
		}
		// Until it has logged in, ssh would not notice that we have hung up.
		child.stop(h.platform != "" || h.local || errors.Is(err, bootstrap.ErrHungUp) && ctx.Err() == nil)
		if len(h.run.hosts) > usualStartups && h.platform == "" && sshdWasBusy(child.said.String()) && time.Now().Before(giveUp) {
			select {
			case <-time.After(pause + rand.N(pause)):
				continue
			case <-ctx.Done():
			}
		}
		return nil, h.explainStart(err, child)
	}
}

// childEnv is the environment of ssh, or of a local agent and so of its ranks.
func (h *host) childEnv() []string {
	switch {
	case !h.local:
		return append(os.Environ(), "SSH_ASKPASS_REQUIRE=never")
	case h.run.plan.Program == protocol.FromAgent && !h.run.plan.Caller:
		return slices.DeleteFunc(os.Environ(), IsCredential)
	}
	return os.Environ()
}

func (h *host) ranks() string {
	if h.share.Count == 1 {
		return fmt.Sprintf("rank %d", h.share.First)
	}
	return fmt.Sprintf("ranks %d-%d", h.share.First, h.share.First+h.share.Count-1)
}

// connect gets the agent running, and opens the session with it.
func (h *host) connect(child *child, nonce string) (err error) {
	dialogue := bootstrap.NewDialogue(child.conn, nonce, h.run.job.loginTime(), &child.banner)
	if !h.local {
		if h.platform, err = dialogue.Platform(); err != nil {
			return err
		}
		agent, err := h.run.binaries.Pick(h.run.self, h.platform, h.run.job.Binaries)
		if err != nil {
			return err
		}
		err = dialogue.Install(agent, func() { h.copying.Store(true) })
		h.copying.Store(false)
		if err != nil {
			return err
		}
	}
	if err := dialogue.Agent(); err != nil {
		return err
	}
	if h.session, err = protocol.Dial(child.conn); err != nil {
		return bootstrap.ErrHungUp
	}
	return nil
}

// explainStart adds what the other end said to a failure that it did not explain.
func (h *host) explainStart(err error, child *child) error {
	switch {
	case errors.Is(err, bootstrap.ErrSilent):
		err = fmt.Errorf("no answer in %v", h.run.job.loginTime())
		if said := cmp.Or(child.said.LastLines(), child.banner.LastLines()); said != "" {
			err = fmt.Errorf("%w after %q", err, said)
		}
		if h.local {
			return err
		}
		return cure.Add(err, `check that "%s true" ends without asking anything`, loginCommand(h.share.Host))
	case !errors.Is(err, bootstrap.ErrHungUp):
		return err
	case h.platform != "" || h.local:
		return fmt.Errorf("cannot start goclust there: %s", child.lastWords())
	}
	return &cure.Error{Err: fmt.Errorf("cannot log in: %s", child.lastWords()), Cure: sshCure(h.share.Host, child.said.String())}
}

// runSession runs the session. Done means that the agent saw its part to the end.
func (h *host) runSession(ctx context.Context) (done, silent bool) {
	plan := h.run.plan
	plan.Host, plan.First, plan.Count = h.share.Host.Name, h.share.First, h.share.Count
	plan.Local = h.local
	if plan.First == 0 {
		plan.Rank0Env = h.run.rank0Env
	}
	if h.local && plan.Program != protocol.FromAgent {
		plan.Program = protocol.FromHost
	}

	var tasks sync.WaitGroup
	tasks.Go(func() { h.session.Send(protocol.Order{Plan: &plan}) })
	tasks.Go(func() { silent = h.session.Watch(ctx, h.silence, protocol.Order{}, h.reach) })
	tasks.Go(h.offerProgram)
	h.run.tasks.Go(func() { h.session.Serve(func(stream protocol.Stream) { h.run.answer(ctx, stream) }) })
	h.run.tasks.Go(func() { h.show(h.session.Stdout, h.run.stdio.stdout) })
	h.run.tasks.Go(func() { h.show(h.session.Stderr, h.run.stdio.stderr) })

	for !done {
		var report protocol.Report
		if h.session.Receive(&report) != nil {
			break
		}
		if done = report.Done; !done && report != (protocol.Report{}) {
			h.run.events <- event{host: h, report: report}
		}
	}
	// Output that has arrived can still be read from a closed session.
	h.session.Close()
	tasks.Wait()
	return done, silent
}

func (h *host) show(stream io.Reader, to *console.Console) {
	err := protocol.ReadOutput(stream, func(rank int, data []byte) {
		if len(data) == 0 {
			to.Leave(rank)
		} else {
			to.Write(rank, data)
		}
	})
	if !errors.Is(err, io.EOF) {
		h.session.Close()
	}
	for i := range h.share.Count { // a lost host's ranks cannot say so themselves
		to.Leave(h.share.First + i)
	}
}

// offerProgram answers the agent, if it asks for our copy of the program.
func (h *host) offerProgram() {
	stream := h.session.Program
	defer stream.Close()
	asked := func() bool {
		_, err := io.ReadFull(stream, make([]byte, 1))
		return err == nil
	}
	if !asked() {
		return
	}
	var offer protocol.Offer
	program, err := h.run.binaries.Pick(h.run.program, h.platform, nil)
	if err != nil {
		offer.Refusal = err.Error()
	} else {
		offer = protocol.Offer{Hash: program.Hash, Size: program.Size, Loader: program.Loader}
	}
	if gob.NewEncoder(stream).Encode(offer) != nil || err != nil || !asked() {
		return
	}
	h.copying.Store(true)
	defer h.copying.Store(false)
	_, _ = io.Copy(stream, program.Contents()) // the agent checks what arrives
}
