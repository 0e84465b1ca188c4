//go:build cluster

package control

import (
	"net"
	"os"
	"runtime"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/link/handshake"
)

func TestHubsDoubtHoldsForRiders(t *testing.T) {
	t.Parallel()
	const size = 2*networkHosts - 1
	for name, test := range map[string]func(*testing.T){
		"thawed":        func(t *testing.T) { returnTooLate(t, size, (*network).hold) },
		"cut off":       func(t *testing.T) { returnTooLate(t, size, (*network).cut) },
		"in a minority": func(t *testing.T) { outvote(t, size) },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t)
		})
	}
}

// asNobody calls f on a thread of another user's, which then ends.
func asNobody(t *testing.T, f func() error) {
	const nobody = 65534
	if runtime.GOOS != "linux" || os.Geteuid() != 0 {
		t.Skip("needs root on Linux")
	}
	result := make(chan error)
	go func() {
		runtime.LockOSThread()
		if _, _, errno := syscall.RawSyscall(syscall.SYS_SETREUID, ^uintptr(0), nobody, 0); errno != 0 {
			result <- errno
			return
		}
		result <- f()
	}()
	if err := <-result; err != nil {
		t.Fatal(err)
	}
}

// Even the secret is of no use to another user, on either side of a door.
func TestDoorIsOnlyForItsOwnUser(t *testing.T) {
	var greeted atomic.Bool
	c := newCluster(t, 2, 3, time.Minute, func(cfg *Config) {
		if cfg.Rank != 3 {
			return
		}
		name, job := doorOf(*cfg)
		id := handshake.Identity{Secret: cfg.Secret, Job: job}
		var l net.Listener
		asNobody(t, func() (err error) {
			l, err = net.Listen("unix", name)
			return err
		})
		t.Cleanup(func() { l.Close() })
		go handshake.Serve(l, func(conn net.Conn) {
			defer conn.Close()
			if _, err := id.Server(conn); err == nil {
				greeted.Store(true)
			}
		})
	})
	c.awaitGathered(0)
	if greeted.Load() {
		t.Error("a rank greeted another user")
	}

	cfg := Config{Rank: 1, Size: 3, Secret: secret, LostAfter: time.Minute}
	client := &Client{cfg: cfg}
	d, _ := client.tryDoor(t.Context())
	defer client.lingering.Wait()
	defer d.close()
	name, job := doorOf(cfg)
	var conn net.Conn
	asNobody(t, func() (err error) {
		conn, err = net.Dial("unix", name)
		return err
	})
	defer conn.Close()
	if (handshake.Identity{Secret: secret, Job: job, Rank: 2}).Client(conn, 1) == nil {
		t.Error("another user was let in")
	}
}
