package rendezvous

import (
	"bufio"
	"encoding/hex"
	"fmt"
	"os"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sys/unix"

	"github.com/goclust/goclust/internal/job/scheduler"
)

// pmiBoard is a launcher's PMI for a whole job, which keeps all that it is told.
type pmiBoard struct {
	size int

	mu      sync.Mutex
	heard   string
	values  map[string]string
	waiting []*os.File
}

func (b *pmiBoard) answer(rank *os.File, line string) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.heard += line + "\n"
	fields := map[string]string{}
	for field := range strings.FieldsSeq(line) {
		key, value, _ := strings.Cut(field, "=")
		fields[key] = value
	}
	switch fields["cmd"] {
	case "put":
		b.values[fields["key"]] = fields["value"]
		fmt.Fprintln(rank, "cmd=put_result rc=0")
	case "get":
		fmt.Fprintln(rank, "cmd=get_result rc=0 value="+b.values[fields["key"]])
	case "barrier_in":
		if b.waiting = append(b.waiting, rank); len(b.waiting) == b.size {
			for _, waiter := range b.waiting {
				fmt.Fprintln(waiter, "cmd=barrier_out")
			}
			b.waiting = nil
		}
	default:
		fmt.Fprintln(rank, map[string]string{
			"init": "cmd=response_to_init rc=0", "get_maxes": "cmd=maxes", "get_my_kvsname": "cmd=my_kvsname kvsname=k", "finalize": "cmd=finalize_ack",
		}[fields["cmd"]])
	}
}

func TestWhoeverOverhearsPMIDoesNotLearnTheSecret(t *testing.T) {
	var meetings [3]Meeting
	addressStore := &pmiBoard{size: len(meetings), values: map[string]string{}}
	var all sync.WaitGroup
	for rank := range meetings {
		pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM, 0)
		if err != nil {
			t.Fatal(err)
		}
		all.Go(func() {
			server := os.NewFile(uintptr(pair[1]), "server")
			defer server.Close()
			for lines := bufio.NewScanner(server); lines.Scan(); {
				addressStore.answer(server, lines.Text())
			}
		})
		all.Go(func() {
			defer unix.Close(pair[0])
			place := scheduler.Place{Launcher: scheduler.PMI, Rank: rank, Size: len(meetings), OneHost: true, PMIFD: pair[0]}
			if meetings[rank], err = Arrange(t.Context(), Config{Place: place}); err != nil {
				t.Errorf("rank %d: %v", rank, err)
			} else if rank == 0 {
				meetings[0].Listener.Close()
			}
		})
	}
	all.Wait()
	secret := meetings[0].Secret
	if len(secret) < 16 || meetings[1].Secret != secret || meetings[2].Secret != secret {
		t.Fatalf("the ranks got %+v", meetings)
	}
	if strings.Contains(addressStore.heard, secret) || strings.Contains(addressStore.heard, hex.EncodeToString([]byte(secret))) {
		t.Errorf("PMI carried the secret %s:\n%s", secret, addressStore.heard)
	}
}
