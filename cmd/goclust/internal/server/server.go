// Package server offers a model over HTTP: OpenAI's API for chat and text
// completion, health and metrics, and one page for people.
package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"iter"
	"log"
	"net"
	"net/http"
	"sync/atomic"
	"time"

	"golang.org/x/net/netutil"

	"github.com/goclust/goclust/engine"
)

// Limits that no flag sets.
const (
	maxBody        = 4 << 20
	maxLongBody    = 16 << 20 // for the longest contexts
	maxHeaders     = 32 << 10 // to which net/http adds 4 KiB
	maxConnections = 1024     // beyond those of the requests that the queue holds
	idleTime       = 2 * time.Minute
	// lastWordTime lets the answers that a drain cuts short say so.
	lastWordTime = time.Second
)

// A Model is the part of [engine.Model] that the server uses.
type Model interface {
	Generate(context.Context, engine.Request) iter.Seq2[engine.Token, error]
	Info() engine.Info
	Placement() engine.Placement
	Stats(context.Context) engine.Stats
	Tokenizer() *engine.Tokenizer
}

// Config holds the settings of a server.
type Config struct {
	Name     string   // of the model, as clients see it
	Keys     []string // a client must send one of them, if there are any; only the first sees the load
	Open     bool     // without a key, answer under any host name and not only localhost
	Parallel int      // how many answers are generated at once
	Queue    int      // how many more may wait
	// Patience is how long a client may take to send a request, or to accept a
	// part of its answer. The default is 30 s.
	Patience time.Duration
	Drain    time.Duration // how long open requests may take once the server is stopping
	Log      io.Writer
}

// A Server answers 503 until it is given its model.
type Server struct {
	config    Config
	keyHashes []keyHash
	log       *log.Logger
	started   time.Time
	queue     *queue
	preparing chan struct{} // a place for each request that is being parsed and tokenised
	counts    counts
	loaded    atomic.Pointer[loaded]
}

type loaded struct {
	Model
	template *engine.Template // nil if the model has none
	notices  *notices
}

// New returns a server that does not listen yet.
func New(config Config) *Server {
	config.Patience = cmp.Or(config.Patience, 30*time.Second)
	s := &Server{
		config: config, log: log.New(config.Log, "", 0), started: time.Now(),
		queue: newQueue(config.Parallel, config.Queue), preparing: make(chan struct{}, 2),
	}
	for _, key := range config.Keys {
		s.keyHashes = append(s.keyHashes, sha256.Sum256([]byte(key)))
	}
	return s
}

// Offer makes the server ready. With a nil template it only completes text.
func (s *Server) Offer(m Model, template *engine.Template) {
	s.loaded.Store(&loaded{m, template, &notices{log: s.log}})
}

func (s *Server) model() (*loaded, error) {
	if m := s.loaded.Load(); m != nil {
		return m, nil
	}
	return nil, unavailable("model_loading", "the model is still loading; try again shortly")
}

// Serve answers on l until ctx ends. Then it closes l, and returns once the open
// requests have finished or the time to drain them has passed.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	requests, cutShort := context.WithCancelCause(context.WithoutCancel(ctx))
	defer cutShort(nil)
	server := &http.Server{
		Handler:     s.routes(ctx),
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    s.log, MaxHeaderBytes: maxHeaders, IdleTimeout: idleTime,
		ReadTimeout: s.config.Patience, WriteTimeout: s.config.Patience,
	}
	defer server.Close()
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(netutil.LimitListener(l, maxConnections+s.queue.size)) }()
	select {
	case err := <-failed:
		return fmt.Errorf("cannot accept connections: %w", err)
	case <-ctx.Done():
	}
	if running, waiting := s.queue.load(); running+waiting > 0 {
		s.log.Printf("stopping; open answers (%d) have %v to finish", running+waiting, s.config.Drain)
	}
	defer time.AfterFunc(s.config.Drain, func() {
		cutShort(unavailable("shutting_down", "the server stopped before the answer was complete"))
	}).Stop()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.config.Drain+lastWordTime)
	defer cancel()
	_ = server.Shutdown(draining) // Close ends the connections that outstay it
	<-failed
	return nil
}
