package protocol

import (
	"errors"
	"io"
	"net"
	"sync"
	"testing"
	"time"

	"github.com/hashicorp/yamux"
)

func TestWithinOutlastsOnlyASilentSession(t *testing.T) {
	const limit = 50 * time.Millisecond
	var tasks sync.WaitGroup
	defer tasks.Wait()
	near, far := net.Pipe()
	ours, theirs := make(chan *Session, 1), make(chan Stream, 1)
	tasks.Go(func() {
		agent, err := Accept(far)
		ours <- agent
		if err == nil {
			agent.Serve(func(s Stream) {
				theirs <- s
				_, _ = io.Copy(io.Discard, s)
			})
		}
	})
	launcher, err := Dial(near)
	if err != nil {
		t.Fatal(err)
	}
	defer launcher.Close()
	agent := <-ours
	stream, err := launcher.Open()
	if err != nil {
		t.Fatal(err)
	}
	other := <-theirs

	tasks.Go(func() {
		time.Sleep(10 * limit)
		_, _ = other.Write([]byte{1})
	})
	if _, err := stream.Within(limit).Read(make([]byte, 1)); err != nil {
		t.Errorf("after an outage: %v", err)
	}
	tasks.Go(func() { agent.Watch(t.Context(), NewWatch(time.Minute), Report{}, nil) })
	if _, err := stream.Within(limit).Read(make([]byte, 1)); !errors.Is(err, yamux.ErrTimeout) {
		t.Errorf("amid heartbeats: got %v, want a timeout", err)
	}
}
