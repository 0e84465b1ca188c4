// Package rendezvous tells the ranks of a job where rank 0 listens, and the
// job's secret, by whatever means their launcher offers:
//
//   - an address from the user, or from goclust's own launcher
//   - PMI, which carries the secret too
//   - torchrun's key-value store
//   - a port that follows from the job's id, on the host that rank 0 is probably
//     on, and a note in the user's home folder in case it is not
package rendezvous

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"strconv"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/job/jobsecret"
	"github.com/goclust/goclust/internal/job/scheduler"
	"github.com/goclust/goclust/internal/link/bind"
	"github.com/goclust/goclust/internal/link/handshake"
)

// Config is what a rank knows beforehand.
type Config struct {
	Place              scheduler.Place
	Addrs              []string // rank 0's, if they were given
	Secret, SecretFile string
	Rule               bind.Rule
	Listener           net.Listener // for rank 0, if it is open at Addrs already
}

// Meeting is where the ranks meet.
type Meeting struct {
	Addrs    []string
	Secret   string
	OneHost  bool         // every listener keeps to loopback
	Listener net.Listener // on rank 0, which must close it

	addressStore addressStore // nil if nothing was posted
}

// Arrange returns the Meeting. On ranks other than 0 it may wait for rank 0.
func Arrange(ctx context.Context, cfg Config) (m Meeting, err error) {
	if err := checkAddrs(cfg.Addrs); err != nil {
		return m, err
	}
	place := cfg.Place
	switch {
	case len(cfg.Addrs) > 0 || place.Size == 1:
	case place.Newcomer:
		return m, fmt.Errorf("a newcomer needs the host:port of a rank of the job; set %s", jobenv.Addr)
	case place.Launcher != scheduler.PMI && place.Host == "" && place.Job == "":
		return m, fmt.Errorf("a job of %d ranks needs rank 0's host:port; set %s, or start it with \"goclust launch\"", place.Size, jobenv.Addr)
	}
	if cfg.Secret == "" && (cfg.SecretFile != "" || place.Launcher != scheduler.PMI) {
		if cfg.Secret, err = jobsecret.Read(cfg.SecretFile); err != nil {
			return m, err
		}
	}
	if place.Job != "" {
		// One file serves all of a user's jobs, which must not join each other.
		mac := hmac.New(sha256.New, []byte(cfg.Secret))
		mac.Write([]byte(place.Job))
		cfg.Secret = hex.EncodeToString(mac.Sum(nil))
	}
	switch {
	case len(cfg.Addrs) > 0 && cfg.Secret != "":
		return atAddress(ctx, cfg)
	case place.Size == 1 && cfg.Secret != "": // no rank will look for it
		return openAnywhere(ctx, cfg, nil)
	case place.Launcher == scheduler.PMI:
		return throughPMI(ctx, cfg)
	case place.Rank == 0:
		return announce(ctx, cfg)
	}
	return search(ctx, cfg)
}

// Withdraw takes back what rank 0 posted, once no rank looks for it any more.
func (m Meeting) Withdraw() {
	if m.addressStore != nil {
		m.addressStore.close()
	}
}

// Ports returns those of Addrs, which no other listener may take.
func (m Meeting) Ports() []int {
	ports := make([]int, len(m.Addrs))
	for i, addr := range m.Addrs {
		ports[i] = portOf(addr)
	}
	return ports
}

// portOf returns 0 for what is no host:port.
func portOf(addr string) int {
	_, text, _ := net.SplitHostPort(addr)
	port, err := strconv.ParseUint(text, 10, 16)
	if err != nil {
		return 0
	}
	return int(port)
}

func checkAddrs(addrs []string) error {
	for _, addr := range addrs {
		if portOf(addr) == 0 {
			return fmt.Errorf("%s holds %q; give rank 0's host:port, such as node1:7070 or [fd00::1]:7070", jobenv.Addr, addr)
		}
	}
	return nil
}

// allLoopback reports whether addrs confine a job to this machine. It looks up no
// name, since a host's own often gives 127.0.1.1 there and nowhere else.
func allLoopback(addrs []string) bool {
	for _, addr := range addrs {
		host, _, _ := net.SplitHostPort(addr)
		if ip, _ := netip.ParseAddr(host); !ip.IsLoopback() && host != "localhost" {
			return false
		}
	}
	return true
}

func atAddress(ctx context.Context, cfg Config) (Meeting, error) {
	m := Meeting{Addrs: cfg.Addrs, Secret: cfg.Secret, OneHost: allLoopback(cfg.Addrs)}
	if cfg.Place.Rank != 0 {
		return m, nil
	}
	addr, port := cfg.Addrs[0], portOf(cfg.Addrs[0])
	if m.Listener = cfg.Listener; m.Listener == nil {
		m.Listener = inheritedListener(port)
	}
	if m.Listener != nil {
		return m, nil
	}
	if !m.OneHost {
		host, err := cfg.Rule.Host(false)
		if err != nil {
			return m, err
		}
		addr = net.JoinHostPort(host, strconv.Itoa(port))
	}
	var err error
	if m.Listener, err = handshake.Listen(ctx, addr); err != nil {
		return m, fmt.Errorf("%w; put a free port in %s", err, jobenv.Addr)
	}
	return m, nil
}

// ErrRankZero means that rank 0 failed, and has said why itself.
var ErrRankZero = errors.New("rank 0 could not open its port; see its output")

// openAnywhere gives rank 0 the first of the expected ports that is free, or another.
func openAnywhere(ctx context.Context, cfg Config, expected []int) (Meeting, error) {
	m := Meeting{Secret: cfg.Secret, OneHost: cfg.Place.OneHost}
	var err error
	m.Listener, m.Addrs, err = cfg.Rule.Advertise(ctx, m.OneHost, expected...)
	return m, err
}
