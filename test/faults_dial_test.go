//go:build cluster

package test

import (
	"cmp"
	"context"
	"fmt"
	"net"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/job/launchrpc"
	"github.com/goclust/goclust/internal/link/handshake"
	"github.com/goclust/goclust/test/internal/testbed"
)

// The kernel repeats a dial or a greeting ever more rarely, and a router may say at once that there is no way.
func TestShortOutageAsALinkOpensLosesNobody(t *testing.T) {
	t.Parallel()
	for rule, c := range map[string]struct{ limit, outage time.Duration }{
		"drop":                        {8 * time.Second, 6500 * time.Millisecond},
		"reject with icmpx no-route":  {8 * time.Second, 6500 * time.Millisecond},
		"tcp flags & psh == psh drop": {20 * time.Second, 17 * time.Second},
	} {
		t.Run(rule, func(t *testing.T) {
			t.Parallel()
			bed := testbed.New(t, 3)
			bed.Hosts[2].Run(fmt.Sprintf(`nft 'add table inet cut; add chain inet cut input { type filter hook input priority 0; }; `+
				`add rule inet cut input ip saddr %s %s'`, bed.Hosts[1].Addr, rule))
			log, ranks := survivorsByHand(t, bed, fmt.Sprint("GOCLUST_LOST_AFTER=", c.limit), 2)
			time.Sleep(c.outage)
			bed.Hosts[2].Mend()
			log.await(t, "linked", 3)
			signalRank(t, bed.Hosts[2], syscall.SIGUSR1)
			for _, process := range ranks {
				process.succeeds()
			}
			log.wantSurvivors(t, 0, 1, 2)
		})
	}
}

// The agent answers only once ssh has carried the request to the far host and back.
func TestARelayedDialWaitsAsLongAsItsCaller(t *testing.T) {
	t.Parallel()
	client := launchrpc.Client{Socket: filepath.Join(t.TempDir(), "s"), Secret: "s"}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "unix", client.Socket)
	if err != nil {
		t.Fatal(err)
	}
	defer listener.Close()
	answered := make(chan error, 1)
	go func() {
		conn, err := listener.Accept()
		if err == nil {
			defer conn.Close()
			err = cmp.Or(launchrpc.Admit(t.Context(), conn, client.Secret), launchrpc.Read(conn, new(launchrpc.Request)))
			time.Sleep(handshake.Timeout + time.Second)
			err = cmp.Or(err, launchrpc.Write(conn, launchrpc.Reply{}))
		}
		answered <- err
	}()
	ctx, cancel := context.WithTimeout(t.Context(), handshake.Patience(time.Minute))
	defer cancel()
	conn, err := client.Dial(ctx, 1, "127.0.0.1:1")
	if err == nil {
		conn.Close()
	}
	if err = cmp.Or(err, <-answered); err != nil {
		t.Error(err)
	}
}
