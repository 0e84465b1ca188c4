// Package status lets a user ask their own jobs on this machine what they wait
// for. Every rank listens on a Unix socket, as does a launcher that heals, or whose
// ranks are all elsewhere. Both ends have the kernel vouch for the other's user, so the
// job's secret plays no part.
package status

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/internal/messaging/stall"
)

// Job is a running job's account of itself.
type Job struct {
	ID      string    `json:"id"`
	Program string    `json:"program,omitempty"`
	PID     int       `json:"pid,omitempty"`  // of the rank that answered
	Host    string    `json:"host,omitempty"` // of that rank, if it is not this machine
	Size    int       `json:"size,omitempty"` // the ranks that are in it now
	Started time.Time `json:"started,omitzero"`
	Time    time.Time `json:"time,omitzero"` // of the answer, by the clock that gave its other times
	stall.Report
	Cluster
}

// version is the byte with which each end opens.
const version = 1

// prefix begins the name of each of this user's sockets. A job's ID and a
// random text follow.
func prefix() string { return fmt.Sprintf("goclust-status-%d-", os.Geteuid()) }

// Serve answers for a job until ctx ends. The function that it returns waits for that.
func Serve(ctx context.Context, job uint64, survey func(context.Context) []stall.Rank) (wait func(), err error) {
	self := Job{ID: fmt.Sprintf("%08x", job>>32), Program: filepath.Base(os.Args[0]), PID: os.Getpid(), Started: time.Now()}
	return listen(ctx, self.ID, func() Job {
		answer, ranks := self, survey(ctx)
		answer.Time = time.Now()
		answer.Report = stall.Diagnose(ranks)
		told := accountIn(ranks, answer.Time)
		answer.Started = cmp.Or(told.Started, answer.Started)
		answer.SetCluster(told.Cluster)
		for _, r := range ranks {
			if r.Gone == "" && !r.LongGone {
				answer.Size++
			}
		}
		return answer
	})
}

// relayMark begins what stands for the job's ID in the name of a launcher's socket.
const relayMark = "at"

// Relay is Serve for a launcher, which must ask its job each time. If no rank
// answers, ask returns the zero Job.
func Relay(ctx context.Context, ask func() Job) (wait func(), err error) {
	return listen(ctx, relayMark+strconv.Itoa(os.Getpid()), ask)
}

func listen(ctx context.Context, id string, answer func() Job) (wait func(), err error) {
	l, err := new(net.ListenConfig).Listen(ctx, "unix", address(prefix()+id+"-"+rand.Text()[:8]))
	if err != nil {
		return nil, err
	}
	var wg sync.WaitGroup
	wg.Go(func() {
		<-ctx.Done()
		l.Close()
	})
	wg.Go(func() {
		handshake.Serve(l, func(conn net.Conn) {
			defer conn.Close()
			_ = handshake.Guard(ctx, conn, func() error { // the asker reports what goes wrong
				if err := greet(conn); err != nil {
					return err
				}
				// An asker greets several ranks, and only one must survey the job.
				if _, err := io.ReadFull(conn, make([]byte, 1)); err != nil {
					return err
				}
				return json.NewEncoder(conn).Encode(answer())
			})
		})
	})
	return wg.Wait, nil
}

var (
	errStranger = errors.New("another user is at the other end")
	errVersion  = errors.New("it runs another version of goclust; ask with that version")
)

func greet(conn net.Conn) error {
	if !handshake.SameUser(conn) {
		return errStranger
	}
	word := []byte{version}
	if _, err := conn.Write(word); err != nil {
		return err
	}
	if _, err := io.ReadFull(conn, word); err != nil {
		return err
	}
	if word[0] != version {
		return errVersion
	}
	return nil
}

// Find returns this user's jobs that have a rank or their launcher on this
// machine, oldest first.
func Find(ctx context.Context) ([]Job, error) { return find(ctx, true) }

// FindHere is Find without the launchers, for one who answers a launcher.
func FindHere(ctx context.Context) ([]Job, error) { return find(ctx, false) }

func find(ctx context.Context, launchers bool) ([]Job, error) {
	names, err := sockets()
	if err != nil {
		return nil, fmt.Errorf("cannot list this machine's sockets: %w", err)
	}
	relays, byJob := make(map[string][]string), make(map[string][]string)
	for _, name := range names {
		rest, ours := strings.CutPrefix(name, prefix())
		switch id, _, _ := strings.Cut(rest, "-"); {
		case !ours:
		case !strings.HasPrefix(id, relayMark):
			byJob[id] = append(byJob[id], address(name))
		case launchers:
			relays[id] = append(relays[id], address(name))
		}
	}
	// A launcher knows more of a job than its ranks here, which may be frozen. So its
	// answer comes first, and ends the wait for theirs.
	jobs := make([]Job, len(relays)+len(byJob))
	answered := make(map[string]context.CancelFunc)
	var wg sync.WaitGroup
	for i, id := range slices.Sorted(maps.Keys(byJob)) {
		asking, cancel := context.WithCancel(ctx)
		defer cancel()
		answered[id] = cancel
		wg.Go(func() { jobs[len(relays)+i] = ask(asking, id, byJob[id]) })
	}
	for i, id := range slices.Sorted(maps.Keys(relays)) {
		wg.Go(func() {
			jobs[i] = ask(ctx, id, relays[id])
			if cancel := answered[jobs[i].ID]; cancel != nil {
				cancel()
			}
		})
	}
	wg.Wait()
	seen := map[string]bool{"": true}
	jobs = slices.DeleteFunc(jobs, func(j Job) bool {
		twice := seen[j.ID]
		seen[j.ID] = true
		return twice
	})
	slices.SortStableFunc(jobs, func(a, b Job) int { return a.Started.Compare(b.Started) })
	return jobs, ctx.Err()
}

// greetTime is how long a job's ranks have to show that one of them runs.
const greetTime = 3 * time.Second

// ask returns the zero Job if the job has ended, or is another user's.
func ask(ctx context.Context, id string, addrs []string) Job {
	greeting, cancel := context.WithTimeout(ctx, greetTime)
	defer cancel()
	var trouble atomic.Value // of a job that is there
	conn, err := handshake.Race(greeting, addrs, func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := new(net.Dialer).DialContext(ctx, "unix", addr)
		if err != nil {
			sweep(addr, err)
			return nil, err
		}
		err = handshake.Guard(ctx, conn, func() error { return greet(conn) })
		if errors.Is(err, errVersion) {
			trouble.Store(err.Error())
		} else if err != nil && greeting.Err() != nil {
			trouble.Store("none of its processes on this machine answers; they are suspended, frozen or short of memory")
		}
		return conn, err
	})
	if err != nil {
		if text, ok := trouble.Load().(string); ok {
			return Job{ID: id, Report: stall.Report{Verdict: text}}
		}
		return Job{}
	}
	defer conn.Close()
	var job Job
	if handshake.Guard(ctx, conn, func() error {
		if _, err := conn.Write([]byte{version}); err != nil {
			return err
		}
		return json.NewDecoder(conn).Decode(&job)
	}) != nil {
		return Job{}
	}
	return job
}
