package agent

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/launch/internal/pmi"
	"github.com/goclust/goclust/internal/job/launch/internal/protocol"
	"github.com/goclust/goclust/internal/messaging/stall"
	"github.com/goclust/goclust/internal/sys/awake"
)

// initTime is how long ranks wait in MPI_Init for one that has not called it, as they would in Join.
const initTime = 2 * time.Minute

// pmiHost gives each rank a socket to a [pmi.Server]. Its timers end with the agent.
type pmiHost struct {
	plan    *protocol.Plan
	session *protocol.Session

	mu      sync.Mutex
	server  *pmi.Server
	sockets map[int]*pmiSocket // by rank
}

type pmiSocket struct {
	file *os.File
	raw  syscall.RawConn
	read chan struct{} // closed once all that the rank sent is served
}

func newPMIHost(plan *protocol.Plan, session *protocol.Session) *pmiHost {
	h := &pmiHost{plan: plan, session: session, sockets: make(map[int]*pmiSocket)}
	h.server = pmi.NewServer(pmi.Config{
		Name: fmt.Sprintf("goclust_%s_%d", plan.RunID, plan.Restarts),
		Size: plan.Size, First: plan.First, Count: plan.Count, Mapping: plan.Mapping, Program: plan.ProgramOf,
	}, h)
	return h
}

// open returns a rank's end of its socket, for the caller to close.
func (h *pmiHost) open(rank int) (*os.File, error) {
	// Only this goroutine forks, so no child inherits the pair before it is marked.
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	_ = syscall.SetNonblock(fds[0], true) // it cannot fail for an open socket, nor can SyscallConn
	s := &pmiSocket{file: os.NewFile(uintptr(fds[0]), "pmi"), read: make(chan struct{})}
	s.raw, _ = s.file.SyscallConn()
	h.mu.Lock()
	h.sockets[rank] = s
	h.mu.Unlock()
	go h.serve(rank, s)
	return os.NewFile(uintptr(fds[1]), "pmi"), nil
}

func (h *pmiHost) serve(rank int, s *pmiSocket) {
	defer close(s.read)
	defer s.file.Close()
	messages := bufio.NewScanner(s.file)
	messages.Buffer(make([]byte, 128), pmi.MaxMessage) // most ranks never send any
	messages.Split(pmi.Split)
	for messages.Scan() {
		h.mu.Lock()
		h.server.Handle(rank, messages.Bytes())
		h.mu.Unlock()
	}
	// A rank that ends with an answer unread resets the connection.
	if _, ended := errors.AsType[*os.PathError](messages.Err()); !ended && messages.Err() != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.server.Reject(rank, messages.Err())
	}
}

// exit comes before a rank's exit is reported. It first serves all that the rank has
// sent, since an abort waits for no answer.
func (h *pmiHost) exit(exit *protocol.Exit) {
	if s := h.sockets[exit.Rank]; s != nil { // only this goroutine changes the map
		_ = s.raw.Control(func(fd uintptr) { _ = syscall.Shutdown(int(fd), syscall.SHUT_RD) }) // its children may hold it open
		<-s.read
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	exit.Rounds = h.server.Exit(exit.Rank, exit.Status)
}

func (h *pmiHost) carryOut(order *pmi.Order) {
	if order.Begun {
		h.watchForAbsent()
	}
	if order.Release {
		h.mu.Lock()
		defer h.mu.Unlock()
		h.server.Release(order.Pairs)
	}
}

// watchForAbsent names a rank that is late to call init, and in the end fails the job.
func (h *pmiHost) watchForAbsent() {
	settings, _ := jobenv.Settings{}.Filled(os.Getenv) // the launcher has checked them
	if after := cmp.Or(settings.StallAfter, jobenv.DefaultStallAfter); after > 0 {
		h.ifAbsentAfter(after, func(rank int) {
			h.notice(rank, fmt.Sprintf("has not called MPI_Init, in which other ranks have waited for %v", after))
		})
	}
	limit := cmp.Or(settings.StallTimeout, initTime)
	h.ifAbsentAfter(limit, func(rank int) {
		h.End(rank, 1, fmt.Sprintf("never called MPI_Init, in which other ranks waited for %v; every rank must call it, "+
			"and if this one is only slow, raise --stall-timeout", limit))
	})
}

func (h *pmiHost) ifAbsentAfter(wait time.Duration, act func(rank int)) {
	awake.AfterFunc(wait, func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		if absent := h.server.Absent(); len(absent) > 0 {
			act(absent[0])
		}
	})
}

// Answer never waits. A client reads each answer before it has many more coming, so one
// whose socket is full is broken, and is hung up on so that it holds up no other.
func (h *pmiHost) Answer(rank int, message []byte) {
	_ = h.sockets[rank].raw.Control(func(fd uintptr) { // the rank may have gone
		if n, _ := syscall.Write(int(fd), message); n < len(message) {
			_ = syscall.Shutdown(int(fd), syscall.SHUT_RDWR)
		}
	})
}

func (h *pmiHost) Report(report pmi.Report) { h.session.Send(protocol.Report{PMI: &report}) }

func (h *pmiHost) End(rank, status int, reason string) {
	h.session.Send(protocol.Report{Exit: &protocol.Exit{Rank: rank, Status: status, Reason: reason}})
}

func (h *pmiHost) Refused(rank int, reason string) { h.notice(rank, reason) }

func (h *pmiHost) notice(rank int, text string) {
	h.session.Send(protocol.Report{Notice: stall.Name(rank, h.plan.Host) + " " + text})
}
