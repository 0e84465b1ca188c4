package object

import (
	"context"
	"strings"
	"sync/atomic"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// Call is a call of MPI under way. It lies on the program's stack, so nothing may keep it.
type Call struct {
	entry  *entry
	Caller abi.Address // where it returns to
	words  [20]int     // only as many as it has
}

// entry is struct entry of front/core.h.
type entry struct {
	name   abi.Address
	server atomic.Int32
	form   int8
	owner  int8
}

// The forms of an entry, other than C's plain one.
const (
	formLarge   = 1
	formFortran = 2
)

var (
	servers      = []func(*Call) int{nil, missing}
	serverByName = map[string]int32{}
)

// Serve says which function covers a call and its large form. It is for initialisation.
func Serve(name string, server func(*Call) int) {
	serverByName[name] = int32(len(servers))
	servers = append(servers, server)
}

// Enter carries out c, and returns its error code.
//
// A signal handler without SA_ONSTACK runs on the goroutine's stack, and checks no bounds. So
// this function has a frame of just over 64 KiB, which it never touches. That makes the stack
// twice as long, and keeps Go from shrinking it.
func (c *Call) Enter() (code int) {
	if len(servers) == 0 { // never
		var frame [65 << 10]byte
		keep(&frame[0])
	}
	server := c.entry.server.Load()
	if server == 0 {
		server = max(serverByName[strings.TrimSuffix(c.Name(), "_c")], 1)
		c.entry.server.Store(server)
	}
	if job := tracedJob.Load(); job != nil {
		job.TraceAs(c.Context(), func() { code = servers[server](c) })
		return code
	}
	return servers[server](c)
}

//go:noinline
func keep(*byte) {}

// Name returns one such as "MPI_Send".
func (c *Call) Name() string { return c.entry.name.Text() }

// Large reports whether c is a _c form.
func (c *Call) Large() bool { return c.entry.form == formLarge }

// Fortran reports whether c was made in that language.
func (c *Call) Fortran() bool { return c.entry.form == formFortran }

// Context returns the context for what c waits for or starts, which names c in reports. It
// never ends, and may be kept.
func (c *Call) Context() context.Context { return c.site().ctx }

// Int returns a word as an integer.
func (c *Call) Int(slot int) int { return c.words[slot] }

// Address returns a word as a pointer.
func (c *Call) Address(slot int) abi.Address { return abi.Address(c.words[slot]) }

// Handle returns a word as a handle.
func (c *Call) Handle(slot int) abi.Handle { return abi.Handle(c.words[slot]) }

// HandleAt returns a word as a pointer to a handle.
func (c *Call) HandleAt(slot int) *abi.Handle { return abi.At[abi.Handle](c.Address(slot)) }

// Handles returns a word as an array of handles.
func (c *Call) Handles(slot int) abi.Array[abi.Handle] {
	return abi.Array[abi.Handle]{Address: c.Address(slot)}
}

// Status returns a word as a status, which is nil if the program ignores it.
func (c *Call) Status(slot int) *abi.Status { return abi.At[abi.Status](c.Statuses(slot).Address) }

// Statuses returns a word as an array of statuses, which is null if the program ignores them.
func (c *Call) Statuses(slot int) (statuses abi.Array[abi.Status]) {
	if a := c.Address(slot); a != abi.StatusIgnore {
		statuses.Address = a
	}
	return statuses
}

// Callback returns two words as a function of the program.
func (c *Call) Callback(slot int) abi.Callback {
	return abi.Callback{Function: c.Address(slot), Via: c.Address(slot + 1)}
}
