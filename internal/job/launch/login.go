package launch

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/job/launch/internal/bootstrap"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/sys/cure"
	"github.com/goclust/goclust/internal/sys/supervisor"
)

const (
	// usualStartups is how many logins an sshd takes at once, unless told otherwise.
	usualStartups = 10
	// freshLoginTime is how often a host that is away gets a new connection. An old
	// one backs off, here or on a jump host, and would be late to find it back.
	freshLoginTime = 3 * time.Second
)

// login is a child that has reached its host, or has been stopped because of err.
type login struct {
	child    *child // nil if none could be started
	dialogue *bootstrap.Dialogue
	platform bootstrap.Platform
	err      error
}

// loginError is the failure of a login.
type loginError struct {
	error
	away bool // the host did not answer, as opposed to refusing
}

func (e loginError) Unwrap() error { return e.error }

// start returns once the agent runs.
func (h *host) start(ctx context.Context) (*child, error) {
	l := h.logInAmongMany(ctx)
	if l.err != nil {
		return nil, h.explainLogin(l)
	}
	h.platform = l.platform
	h.loggedIn.Store(true)
	defer context.AfterFunc(ctx, func() { l.child.conn.Close() })()
	if err := h.connect(l); err != nil {
		l.child.stop(true)
		if errors.Is(err, bootstrap.ErrHungUp) {
			return nil, fmt.Errorf("cannot start goclust there: %s", l.child.lastWords())
		}
		return nil, h.explainSilence(err, l.child)
	}
	return l.child, nil
}

// logInAmongMany tries again for a while if the job's own logins may have been too
// many for a jump host.
func (h *host) logInAmongMany(ctx context.Context) login {
	logIn := func(ctx context.Context) login { return h.logIn(ctx) }
	if h.away {
		logIn = h.logInOften
	}
	giveUp := time.Now().Add(h.launcher.job.loginTime())
	for pause := 100 * time.Millisecond; ; pause = min(2*pause, 2*time.Second) {
		l := logIn(ctx)
		if l.err == nil || l.child == nil || !h.crowded || !sshdWasBusy(l.child.said.String()) || time.Now().After(giveUp) {
			return l
		}
		select {
		case <-time.After(pause + rand.N(pause)):
		case <-ctx.Done():
			return l
		}
	}
}

// logInOften gives one login all the time that a slow host may need. Beside it, it
// makes a brief one every few seconds, and takes whichever gets in.
func (h *host) logInOften(ctx context.Context) login {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var fresh login
	var trying sync.WaitGroup
	trying.Go(func() {
		select {
		case <-time.After(freshLoginTime):
		case <-ctx.Done():
		}
		for ctx.Err() == nil {
			turn, endTurn := context.WithTimeout(ctx, freshLoginTime)
			// A shared connection from before the host went away backs off too.
			if l := h.logIn(turn, "-o", "ControlPath=none"); l.err == nil {
				fresh = l
				cancel()
			}
			<-turn.Done()
			endTurn()
		}
	})
	patient := h.logIn(ctx)
	cancel()
	trying.Wait()
	if fresh.child == nil {
		return patient
	}
	if patient.err == nil {
		patient.child.stop(false)
	}
	return fresh
}

// logIn starts ssh, with any more options, and waits for the host's shell. On this
// machine it starts the agent.
func (h *host) logIn(ctx context.Context, options ...string) (l login) {
	nonce, argv := bootstrap.Nonce(), []string{h.launcher.self, protocol.AgentArg}
	if !h.local {
		argv = sshCommand(h.share.Host, h.launcher.job.LostAfter, bootstrap.Command(nonce), options...)
	}
	if l.child, l.err = startChild(argv, h.childEnv(), h.local); l.err != nil {
		return l
	}
	l.dialogue = bootstrap.NewDialogue(l.child.conn, nonce, h.launcher.job.loginTime(), &l.child.banner)
	if h.local {
		return l
	}
	conn := l.child.conn
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	l.platform, l.err = l.dialogue.Platform()
	if !stop() {
		l.err = bootstrap.ErrHungUp
	}
	if l.err != nil {
		// Until it has logged in, ssh would not notice that we have hung up.
		l.child.stop(errors.Is(l.err, bootstrap.ErrHungUp) && ctx.Err() == nil)
	}
	return l
}

// childEnv is the environment of ssh, or of a local agent and so of its ranks.
func (h *host) childEnv() []string {
	env, plan := os.Environ(), &h.launcher.plan
	isOwn := plan.RunsOnlyAgent() && !plan.Caller
	runsOwn := !plan.Caller && slices.ContainsFunc(plan.Programs, func(p protocol.Program) bool { return p.Source == protocol.FromAgent })
	if isOwn || h.healing != nil { // the launcher speaks for them
		env = slices.DeleteFunc(env, named(supervisor.Socket))
	}
	switch {
	case !h.local:
		return append(env, "SSH_ASKPASS_REQUIRE=never")
	case runsOwn:
		return slices.DeleteFunc(env, IsCredential)
	}
	return env
}

// connect gets the agent running, and opens the session with it.
func (h *host) connect(l login) (err error) {
	if !h.local {
		agent, err := h.launcher.binaries.Pick(h.launcher.self, h.platform, h.launcher.job.Binaries)
		if err != nil {
			return err
		}
		err = l.dialogue.Install(agent, func() { h.copying.Store(true) })
		h.copying.Store(false)
		if err != nil {
			return err
		}
	}
	if err := l.dialogue.Agent(); err != nil {
		return err
	}
	if h.session, err = protocol.Dial(l.child.conn); err != nil {
		return bootstrap.ErrHungUp
	}
	return nil
}

// explainLogin adds what ssh said to a login that failed.
func (h *host) explainLogin(l login) error {
	if l.child == nil {
		return l.err
	}
	if errors.Is(l.err, bootstrap.ErrSilent) {
		return loginError{h.explainSilence(l.err, l.child), true}
	}
	const sshFailed = 255 // any other status is that of a shell on the host
	said, status := l.child.said.String(), l.child.cmd.ProcessState.ExitCode()
	err := &cure.Error{Err: fmt.Errorf("cannot log in: %s", l.child.lastWords()), Cure: sshCure(h.share.Host, said)}
	return loginError{err, !loginWasRefused(said) && (status < 0 || status == sshFailed)}
}

// explainSilence adds what the other end said before it fell silent, if it did.
func (h *host) explainSilence(err error, child *child) error {
	if !errors.Is(err, bootstrap.ErrSilent) {
		return err
	}
	err = fmt.Errorf("no answer in %v", h.launcher.job.loginTime())
	if said := cmp.Or(child.said.LastLines(), child.banner.LastLines()); said != "" {
		err = fmt.Errorf("%w after %q", err, said)
	}
	if h.local {
		return err
	}
	return cure.Add(err, `check that "%s true" ends without asking anything`, loginCommand(h.share.Host))
}
