//go:build cluster

package server

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// sighted claims to see, and so is allowed large bodies.
type sighted struct{ Model }

func (m sighted) Describe() engine.Description {
	d := m.Model.Describe()
	d.Sees = true
	return d
}

func TestRefusedBodiesLeaveTheRoomForImagesFree(t *testing.T) {
	s := run(t, Config{Patience: time.Hour}, sighted{tiny})
	send := func(size, want int) {
		t.Helper()
		if status, err := s.sendThenRead(chatPath, fmt.Sprint("Content-Length: ", size), strings.Repeat(" ", size)); status != want || err != nil {
			t.Errorf("%d bytes give %d, %v; want %d", size, status, err, want)
		}
	}
	send(dialect.MaxWithImages+1, 413)
	if !s.images.TryAcquire(imageRoom) {
		t.Fatal("a refused body keeps its room")
	}
	send(8*maxBody, 429)
}

func TestRecalledImagesTakeRoomToo(t *testing.T) {
	const path = "/v1/responses"
	s := run(t, Config{Patience: time.Hour}, sighted{tiny})
	image := "iVBOR" + strings.Repeat("AAAA", maxBody/2)
	status, _, text := s.do(path, `{"input": [{"role": "user", "content": "a", "unread": "`+image+`"}], "max_output_tokens": 1}`)
	var first struct{ ID string }
	if err := json.Unmarshal([]byte(text), &first); status != 200 || err != nil {
		t.Fatalf("%d, %v: %s", status, err, text)
	}
	next := `{"input": "b", "max_output_tokens": 1, "previous_response_id": "` + first.ID + `"}`
	if status, _, text := s.do(path, next); status != 200 {
		t.Fatalf("%d: %s", status, text)
	}
	s.awaitLoad(0, 0)
	if !s.images.TryAcquire(imageRoom) {
		t.Fatal("an answered request keeps its room")
	}
	s.refuses(path, next, 429, "images")
}

func TestOnlyImagesMayEnlargeABody(t *testing.T) {
	s := run(t, Config{Patience: time.Hour}, sighted{tiny})
	base64 := strings.Repeat("AAAA", maxBody/4)
	for _, c := range []struct {
		path, text string
		want       int
	}{
		{chatPath, "data:image/png;base64,iVBOR" + base64, 200},
		{chatPath, `\/9j\/` + base64, 200},
		{chatPath, strings.Repeat(`\u4e2d`, maxBody/4), 413},
		{"/tokenize", "iVBOR" + base64, 413},
	} {
		body := `{"messages": [{"role": "user", "content": "a"}], "max_tokens": 1, "unread": "` + c.text + `"}`
		if status, err := s.sendThenRead(c.path, fmt.Sprint("Content-Length: ", len(body)), body); status != c.want || err != nil {
			t.Errorf("%.30s at %s gives %d, %v; want %d", c.text, c.path, status, err, c.want)
		}
	}
}
