package rendezvous

import (
	"context"
	"crypto/sha256"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/link/handshake"
)

// An addressStore is where rank 0 posts its addresses. What is read there may be left
// from an earlier run, so a rank believes it only once rank 0 has answered.
type addressStore interface {
	post(ctx context.Context, addrs string) error
	read(ctx context.Context) (addrs string, err error) // empty until they are posted
	close()
}

// addressStoreFor returns nil if the ranks have no place in common.
func addressStoreFor(cfg Config) addressStore {
	switch place := cfg.Place; {
	case place.Store:
		return &torchStore{addr: net.JoinHostPort(place.Host, strconv.Itoa(place.Port))}
	case place.Job != "":
		return newNote(cfg.Secret)
	}
	return nil
}

// expectedPorts returns the few ports at which every rank expects rank 0.
func expectedPorts(cfg Config) []int {
	// These are below the ports that systems give to outgoing connections.
	const lowest, count, tries = 20000, 10000, 4
	first, last := cfg.Rule.Range()
	switch place := cfg.Place; {
	case place.Store:
		return nil
	case first == 0 && place.Port != 0:
		return []int{place.Port}
	case first == 0:
		sum := sha256.Sum256([]byte(place.Job))
		first, last = lowest+int(binary.BigEndian.Uint32(sum[:])%(count-tries)), lowest+count
	}
	var ports []int
	for port := first; port <= last && len(ports) < tries; port++ {
		ports = append(ports, port)
	}
	return ports
}

// guesses returns where rank 0 probably is, by the launcher's variables alone.
func guesses(cfg Config) []string {
	host := cfg.Place.Host
	if cfg.Place.OneHost {
		host = "127.0.0.1"
	}
	if host == "" {
		return nil
	}
	var addrs []string
	for _, port := range expectedPorts(cfg) {
		addrs = append(addrs, net.JoinHostPort(host, strconv.Itoa(port)))
	}
	return addrs
}

// announce is rank 0's half of search.
func announce(ctx context.Context, cfg Config) (Meeting, error) {
	expected := expectedPorts(cfg)
	m, err := openAnywhere(ctx, cfg, expected)
	if err != nil {
		return m, err
	}
	guessable := len(guesses(cfg)) > 0 && slices.Contains(expected, portOf(m.Addrs[0]))
	if guessable && m.OneHost {
		return m, nil
	}
	err = fmt.Errorf("the ports %v, where the other ranks look for rank 0, are taken", expected)
	if m.addressStore = addressStoreFor(cfg); m.addressStore != nil {
		err = m.addressStore.post(ctx, strings.Join(m.Addrs, ","))
	}
	if err != nil && !guessable {
		m.Withdraw()
		m.Listener.Close()
		return Meeting{}, fmt.Errorf("%w; %s", err, nameTheAddress)
	}
	return m, nil
}

const nameTheAddress = "set " + jobenv.Addr + " on every rank to rank 0's host and a free port"

// search returns once rank 0 has answered at a posted or a guessed address.
func search(ctx context.Context, cfg Config) (Meeting, error) {
	config, err := handshake.TLS(cfg.Secret)
	if err != nil {
		return Meeting{}, err
	}
	s := seeker{tls: config, addressStore: addressStoreFor(cfg), guesses: guesses(cfg)}
	if s.addressStore != nil {
		defer s.addressStore.close()
	}
	failure := errors.New("it has posted no address")
	// A round is short at first, so that a silent guess does not hide the store.
	limit := time.Second
	for pause := 2 * time.Millisecond; ; pause = min(2*pause, 500*time.Millisecond) {
		addr, err := s.round(ctx, limit)
		switch {
		case addr != "":
			// Even if it was refused: the greeting proper then says why.
			return Meeting{Addrs: []string{addr}, Secret: cfg.Secret, OneHost: cfg.Place.OneHost}, nil
		case err != nil && ctx.Err() == nil:
			failure = err
		}
		limit = min(limit+pause, handshake.Timeout)
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return Meeting{}, fmt.Errorf("cannot find rank 0 under %s (%s); check that it runs with the same secret, and firewalls, or if it is elsewhere %s: %w",
				cfg.Place.Launcher, failure.Error(), nameTheAddress, ctx.Err())
		}
	}
}

type seeker struct {
	tls          *tls.Config
	addressStore addressStore
	guesses      []string
}

// round tries every address once. It returns one that answered, or else one that
// was posted and has another secret: at a guess, that is just another job.
func (s seeker) round(ctx context.Context, limit time.Duration) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	var posted []string
	var boardErr error
	if s.addressStore != nil {
		var text string
		text, boardErr = s.addressStore.read(ctx)
		posted = jobenv.SplitList(text)
	}
	addrs := slices.Concat(posted, s.guesses)
	if len(addrs) == 0 {
		return "", boardErr
	}
	var mu sync.Mutex
	var found string
	conn, err := handshake.Race(ctx, addrs, func(ctx context.Context, addr string) (net.Conn, error) {
		conn, err := handshake.Dial(ctx, addr)
		if err != nil {
			return nil, err
		}
		err = handshake.Guard(ctx, conn, tls.Client(conn, s.tls).Handshake)
		mu.Lock()
		defer mu.Unlock()
		if err == nil || found == "" && errors.Is(err, handshake.ErrRefused) && slices.Contains(posted, addr) {
			found = addr
		}
		return conn, err
	})
	if err == nil {
		conn.Close()
	}
	return found, err
}
