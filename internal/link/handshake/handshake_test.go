package handshake

import (
	"context"
	"encoding/binary"
	"errors"
	"net"
	"strings"
	"testing"

	"go.uber.org/goleak"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func TestGreeting(t *testing.T) {
	server := Identity{Secret: "s", Job: 7, Rank: 2}
	for _, tc := range []struct {
		client  Identity
		expects int
		says    string
	}{
		{Identity{Secret: "s", Job: 7, Rank: 5}, 2, ""},
		{Identity{Secret: "other", Job: 7, Rank: 5}, 2, "secrets differ"},
		{Identity{Secret: "s", Job: 8, Rank: 5}, 2, "another job"},
		{Identity{Secret: "s", Job: 7, Rank: 5}, 3, "rank 2 listens there"},
	} {
		near, far := net.Pipe()
		result := make(chan error)
		go func() {
			err := tc.client.Client(near, tc.expects)
			near.Close()
			result <- err
		}()
		rank, serverErr := server.Server(far)
		far.Close()
		err := <-result
		if tc.says == "" && (err != nil || serverErr != nil || rank != 5) {
			t.Errorf("a true rank got %v, and was seen as %d, %v", err, rank, serverErr)
		}
		if tc.says != "" && (serverErr == nil || !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), tc.says)) {
			t.Errorf("got %v and %v, want %q", err, serverErr, tc.says)
		}
	}
}

func TestOtherVersionIsNamed(t *testing.T) {
	near, far := net.Pipe()
	defer near.Close()
	go func() {
		defer far.Close()
		if h, err := readHello(far); err == nil {
			h.Version, h.Rank = 99, 0
			_ = binary.Write(far, binary.LittleEndian, h)
		}
	}()
	err := Identity{Rank: 1}.Client(near, 0)
	if !errors.Is(err, ErrRefused) || !strings.Contains(err.Error(), "rank 0 speaks wire version 99 and rank 1 version ") {
		t.Errorf("got %v", err)
	}
}

func TestRacePassesSilentAndFailingAddresses(t *testing.T) {
	near, far := net.Pipe()
	defer far.Close()
	try := func(ctx context.Context, addr string) (net.Conn, error) {
		switch addr {
		case "silent":
			<-ctx.Done()
			return nil, ctx.Err()
		case "good":
			return near, nil
		case "foreign":
			return nil, ErrRefused
		}
		return nil, errors.New("no route")
	}
	if conn, err := Race(t.Context(), []string{"silent", "down", "good"}, try); conn != near {
		t.Errorf("got %v, %v", conn, err)
	}
	_, err := Race(t.Context(), []string{"down", "foreign"}, try)
	if err == nil || err.Error() != "down: no route, foreign: refused" || errors.Is(err, ErrRefused) {
		t.Errorf("got %v", err)
	}
}
