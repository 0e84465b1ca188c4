package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// A cramped group has room for so many models, and notes what it is asked.
type cramped struct {
	room  int
	model Model
	gate  chan struct{} // if set, loads wait until it is closed

	mu      sync.Mutex
	held    int
	history []string
}

type tenant struct {
	Model
	group *cramped
	name  string
}

func (m tenant) Close(context.Context) error {
	m.group.note("-"+m.name, -1)
	return nil
}

func (g *cramped) note(what string, change int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.history, g.held = append(g.history, what), g.held+change
}

func (g *cramped) state() (history string, full bool) {
	g.mu.Lock()
	defer g.mu.Unlock()
	return strings.Join(g.history, " "), g.held == g.room
}

func (g *cramped) source(names ...string) Source {
	load := func(ctx context.Context, makeRoom func() bool) (Model, *engine.Template, error) {
		if g.gate != nil {
			select {
			case <-g.gate:
			case <-ctx.Done():
				return nil, nil, ctx.Err()
			}
		}
		if names[0] == "damaged" {
			return nil, nil, errors.New("/private/folder is damaged")
		}
		if _, full := g.state(); names[0] == "huge" || full && !makeRoom() {
			return nil, nil, engine.ErrNoRoom
		}
		g.note("+"+names[0], 1)
		return tenant{g.model, g, names[0]}, nil, nil
	}
	inspect := func(context.Context) (dialect.Facts, error) {
		return NewFacts(tiny.Describe(), tiny.Tokenizer(), nil), nil
	}
	return Source{Names: names, Load: load, Inspect: inspect}
}

func (g *cramped) serve(t *testing.T, config Config) *running {
	config.Models = []Source{g.source("a", "Alias"), g.source("b"), g.source("c:1b"), g.source("damaged"), g.source("huge")}
	return run(t, config, nil)
}

func (g *cramped) want(t *testing.T, history string) {
	t.Helper()
	if got, _ := g.state(); got != history {
		t.Errorf("the group did %q, want %q", got, history)
	}
}

func asking(model string) string {
	return fmt.Sprintf(`{"model": %q, "prompt": "a", "stream": true}`, model)
}

func TestModelsLoadOnFirstUseAndMakeRoom(t *testing.T) {
	g := &cramped{room: 2, model: saying(engine.Token{Finish: engine.FinishStop})}
	s := g.serve(t, Config{})
	wantMembers(t, s.documents("/v1/models", "")[0], map[string]string{"data.2.id": "c:1b", "data.2.max_model_len": "<nil>"})
	wantMembers(t, s.documents("/api/show", `{"model": "b"}`)[0], map[string]string{"details.family": "llama"})
	wantMembers(t, s.documents("/cluster", "")[0], map[string]string{"status": "not_loaded"})
	s.documents("/health", "")
	for _, path := range []string{textPath, messagesPath, responsesPath, "/api/chat", "/api/show", "/tokenize"} {
		s.refuses(path, asking("c"), http.StatusNotFound, "a, b, c:1b")
	}
	g.want(t, "")
	for _, names := range [][2]string{{"", "a"}, {"b:latest", "b"}, {"alias", "a"}, {"c:1b", "c:1b"}, {"a", "a"}, {"b", "b"}} {
		wantMembers(t, s.documents(textPath, asking(names[0]))[0], map[string]string{"model": names[1]})
	}
	g.want(t, "+a +b -b +c:1b -c:1b +b")
	wantMembers(t, s.documents("/api/ps", "")[0], map[string]string{"models.0.name": "a", "models.1.name": "b", "models.2": "<nil>"})
	if _, _, metrics := s.do("/metrics", ""); strings.Count(metrics, "\ngoclust_rank_weight_bytes{") != 1 {
		t.Errorf("got %s", metrics)
	}
	if status, _, text := s.do(textPath, asking("damaged")); status != http.StatusServiceUnavailable || strings.Contains(text, "private") {
		t.Errorf("got %d: %s", status, text)
	}
	s.refuses(textPath, asking("huge"), http.StatusServiceUnavailable, "model_does_not_fit")
	s.documents(textPath, asking("a"))
	g.want(t, "+a +b -b +c:1b -c:1b +b")
}

func TestABusyModelFinishesBeforeItMakesRoom(t *testing.T) {
	var begun atomic.Int32
	release := make(chan struct{})
	g := &cramped{room: 1, model: held(&begun, release)}
	s := g.serve(t, Config{})
	first := s.open(asking("a"), 0)
	s.awaitLoad(1, 0)
	second := s.open(asking("b"), 0)
	eventually(t, "a takes no more requests", func() bool { return len(s.catalog.loaded()) == 0 })
	third := s.open(asking("a"), 0)
	s.awaitLoad(1, 2)
	g.want(t, "+a")
	close(release)
	wantRest(t, first, "[DONE]")
	wantRest(t, second, "[DONE]")
	wantRest(t, third, "[DONE]")
	g.want(t, "+a -a +b -b +a")
}

func TestALoadOutlastsItsClientAndKeepsStreamsAlive(t *testing.T) {
	g := &cramped{room: 1, model: saying(engine.Token{Finish: engine.FinishStop}), gate: make(chan struct{})}
	s := g.serve(t, Config{KeepAlive: time.Millisecond})
	impatient := s.open(asking("a"), 0)
	awaitPhrase(t, impatient, ": waiting")
	patient := s.open(asking("a"), 0)
	awaitPhrase(t, patient, ": waiting")
	impatient.Close()
	s.awaitLoad(0, 1)
	close(g.gate)
	wantRest(t, patient, "[DONE]")
	g.want(t, "+a")
}

func TestAModelThatNoLongerFitsIsLoadedAgain(t *testing.T) {
	var answers atomic.Int32
	g := &cramped{room: 2, model: scripted{tiny, func(_ context.Context, _ engine.Request, yield func(engine.Token, error) bool) {
		if answers.Add(1) == 1 {
			yield(engine.Token{}, engine.ErrNoRoom)
			return
		}
		yield(engine.Token{Finish: engine.FinishStop}, nil)
	}}}
	s := g.serve(t, Config{})
	s.refuses(textPath, asking("a"), http.StatusServiceUnavailable)
	s.documents(textPath, asking("a"))
	g.want(t, "+a -a +a")
}

func TestALongBodyMayBeTheFirstToAskForAModel(t *testing.T) {
	g := &cramped{room: 2, model: saying(engine.Token{Finish: engine.FinishStop})}
	s := run(t, Config{Models: []Source{g.source("a"), g.source("b")}}, nil)
	padding := strings.Repeat(" ", maxBody)
	s.documents(textPath, asking("a"))
	if status, _, text := s.do(textPath, asking("b")+padding); status != http.StatusOK {
		t.Errorf("while its context is unknown, got %d: %s", status, text)
	}
	s.refuses(textPath, asking("b")+padding, http.StatusRequestEntityTooLarge)
}

// A closing model is asked for its figures, and gives them only once it has been unloaded.
type closing struct {
	Model
	asked, closed chan struct{}
}

func (m closing) Stats(context.Context) engine.Stats {
	close(m.asked)
	<-m.closed
	return engine.Stats{Err: errors.New("the model is closed")}
}

func TestUnloadingIsNoFailure(t *testing.T) {
	m := closing{saying(engine.Token{Finish: engine.FinishStop}), make(chan struct{}), make(chan struct{})}
	g := &cramped{room: 1, model: m}
	s := g.serve(t, Config{})
	s.documents(textPath, asking("a"))
	var other sync.WaitGroup
	defer other.Wait()
	other.Go(func() {
		defer close(m.closed)
		<-m.asked
		s.do(textPath, asking("b"))
	})
	s.documents("/health", "")
	g.want(t, "+a -a +b")
}
