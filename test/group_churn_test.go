//go:build cluster || soak

package test

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	mathrand "math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/override"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/testkit/need"
	"github.com/goclust/goclust/ranks"
)

// A growingGroup begins with the test as its only rank, and its newcomers are processes.
type growingGroup struct {
	*ledGroup
	t               *testing.T
	cfg             ranks.Config
	program, caches string
}

func leadGrowingGroup(t *testing.T) *growingGroup {
	t.Helper()
	listener, err := handshake.Listen(t.Context(), "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	g := &growingGroup{ledGroup: &ledGroup{job: &ledJob{}}, t: t, program: built(t, "./testdata/follower"), caches: t.TempDir()}
	g.cfg = ranks.Config{Addr: listener.Addr().String(), Secret: rand.Text(), Size: 1, Growable: true, Anchored: true, LostAfter: 3 * time.Second}
	if g.job.comm, err = ranks.Join(override.With(untilHung(t), override.Settings{Listener: listener}), &g.cfg); err == nil {
		g.Group, err = engine.NewGroup(untilHung(t), g.job.comm, &engine.Options{Threads: 1, Logger: slog.New(slog.NewTextHandler(&g.job.log, nil))})
	}
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the ranks are %+v, and rank 0 said:\n%s", g.Ranks(), g.job.log.String())
		}
	})
	return g
}

func (g *growingGroup) come(host string, args ...string) *launched {
	cmd := exec.CommandContext(untilHung(g.t), g.program, args...)
	cmd.Env = append(os.Environ(), "GOCLUST_NEWCOMER=1", "GOCLUST_HOST="+host, "GOCLUST_ADDR="+g.cfg.Addr, "GOCLUST_SECRET="+g.cfg.Secret,
		"GOCLUST_CACHE="+filepath.Join(g.caches, host))
	cmd.Dir = "/"
	return begin(g.t, cmd)
}

// loadStories names the model so that only rank 0 finds it.
func (g *growingGroup) loadStories() knownModel {
	g.t.Helper()
	here, err := syscall.Getwd()
	relative, failure := filepath.Rel(here, need.Shared(g.t, "data/stories260K")+"/stories260K-f32.gguf")
	if err := errors.Join(err, failure); err != nil {
		g.t.Fatal(err)
	}
	return g.mustLoad(g.t, "testdata/../"+relative, engine.Options{Split: "tensor"})
}

func (g *growingGroup) count(states ...string) (n int) {
	for _, s := range g.Ranks() {
		if slices.Contains(states, s.State) {
			n++
		}
	}
	return n
}

func kill(l *launched) {
	_ = l.cmd.Process.Kill() // it may be dead already
	l.wait()
}

func TestAGroupAnswersThroughChurn(t *testing.T) {
	t.Parallel()
	churnProcesses(t, 0)
}

func churnProcesses(t *testing.T, seed uint64) {
	g, rng := leadGrowingGroup(t), mathrand.New(mathrand.NewPCG(seed, 0))
	m := g.loadStories()
	streaming, stop := context.WithCancel(t.Context())
	defer stop()
	var users, going errgroup.Group
	for range 3 {
		users.Go(func() (err error) {
			for streaming.Err() == nil && err == nil {
				err = m.retell(untilHung(t), nil)
			}
			return err
		})
	}
	up := map[string]*launched{}
	for range 30 {
		time.Sleep(time.Duration(rng.ExpFloat64() * float64(60*time.Millisecond)))
		host := fmt.Sprint("node", rng.IntN(3))
		l, frozenFor := up[host], time.Duration(rng.IntN(200))*time.Millisecond
		delete(up, host)
		switch fate := rng.IntN(3); {
		case l == nil:
			up[host] = g.come(host)
		case fate == 0:
			kill(l)
		case fate == 1:
			l.signal(syscall.SIGSTOP)
			going.Go(func() error {
				time.Sleep(frozenFor)
				kill(l)
				return nil
			})
		default:
			l.signal(syscall.SIGTERM)
			going.Go(func() error {
				// Until it has joined, the signal kills it.
				if status := l.wait(); status > 0 && status != 128+int(syscall.SIGTERM) {
					return fmt.Errorf("%s left with status %d: %s", host, status, l.stderr.String())
				}
				return nil
			})
		}
	}
	err := going.Wait()
	waitUntil(t, "every host to work", func() bool {
		return g.count("working") == 1+len(up) && g.count("loading", "idle", "silent", "leaving") == 0
	})
	stop()
	if err := errors.Join(err, users.Wait(), g.Close(untilHung(t)), g.job.comm.Close(untilHung(t))); err != nil {
		t.Error(err)
	}
	for _, l := range up {
		l.result()
	}
}

func TestFrozenRanksWithoutSharesStallNeitherAnswersNorClose(t *testing.T) {
	t.Parallel()
	g := leadGrowingGroup(t)
	m := g.loadStories()
	worker, first, second := g.come("worker"), g.come("first", "-memory=1"), g.come("second", "-memory=1")
	waitUntil(t, "a plan", func() bool { return g.count("working") == 2 && g.count("idle") == 2 })
	first.signal(syscall.SIGSTOP)
	waitUntil(t, "its silence", func() bool { return g.count("silent", "lost") > 0 })
	err := m.retell(untilHung(t), nil)
	second.signal(syscall.SIGSTOP)
	if err := errors.Join(err, g.Close(untilHung(t)), g.job.comm.Close(untilHung(t))); err != nil {
		t.Error(err)
	}
	if log := g.job.log.String(); strings.Count(log, "it held no share") != 2 || strings.Contains(log, "sharing the model") {
		t.Errorf("the log is %q", log)
	}
	worker.result()
	kill(first)
	kill(second)
}
