// Package server offers models over HTTP: the APIs of its subpackages, health and
// metrics, and one page for people.
package server

import (
	"cmp"
	"context"
	"crypto/sha256"
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/net/netutil"
	"golang.org/x/sync/semaphore"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/job/status"
)

// Limits that no flag sets.
const (
	maxHeaders     = 32 << 10 // to which net/http adds 4 KiB
	maxConnections = 1024     // beyond those of the requests that the queue holds
	idleTime       = 2 * time.Minute
	// lastWordTime lets the answers that a drain cuts short say so.
	lastWordTime = time.Second
)

// Config holds the settings of a server.
type Config struct {
	Models   []Source
	Sampling func(*engine.Request) // sets the operator's defaults, if there are any
	Truncate bool                  // the default of requests to encoders
	Keys     []string              // a client must send one of them, if there are any; only the first sees the load
	Open     bool                  // without a key, answer under any host name and not only localhost
	Origins  []string              // whose pages may use it; each may have one *
	TLS      *tls.Config           // if it serves HTTPS
	Parallel int                   // how many answers are generated at once
	Queue    int                   // how many more may wait
	// Patience is how long a client may take to send a request, or to accept a
	// part of its answer. The default is 30 s.
	Patience time.Duration
	// KeepAlive is how often a silent stream, such as one with a long prompt, shows
	// that it is alive. The default is 10 s.
	KeepAlive time.Duration
	Drain     time.Duration // how long open requests may take once the server is stopping
	Log       io.Writer
	// Cluster says at once what the hosts are doing, and Arrived when a rank last came.
	Cluster func() status.Cluster
	Arrived func() time.Time
}

// A Server with one model answers 503 until that is preloaded.
type Server struct {
	config    Config
	keyHashes []keyHash
	log       *log.Logger
	notices   notices
	catalog   *catalog
	queue     *queue
	preparing chan struct{}       // a place for each request that is being parsed and tokenised
	images    *semaphore.Weighted // bytes of imageRoom
	counts    counts
	endLoads  func()
}

// New returns a server that does not listen yet. Its models load within ctx.
func New(ctx context.Context, config Config) *Server {
	config.Patience, config.KeepAlive = cmp.Or(config.Patience, 30*time.Second), cmp.Or(config.KeepAlive, 10*time.Second)
	if config.Sampling == nil {
		config.Sampling = func(*engine.Request) {}
	}
	if config.Cluster == nil {
		config.Cluster = func() status.Cluster { return status.Cluster{} }
	}
	if config.Arrived == nil {
		config.Arrived = func() time.Time { return time.Time{} }
	}
	logger := log.New(config.Log, "", 0)
	s := &Server{
		config: config, log: logger, notices: notices{log: logger}, catalog: newCatalog(config.Models, logger),
		queue: newQueue(config.Parallel, config.Queue), preparing: make(chan struct{}, 2), images: semaphore.NewWeighted(imageRoom),
	}
	s.catalog.life, s.endLoads = context.WithCancel(ctx)
	for _, key := range config.Keys {
		s.keyHashes = append(s.keyHashes, sha256.Sum256([]byte(key)))
	}
	return s
}

// Preload loads a server's only model, and leaves several to their first use. After a
// failure it may be called again.
func (s *Server) Preload() error {
	if s.catalog.several() {
		return nil
	}
	m := s.catalog.use(s.catalog.entries[0])
	defer s.catalog.release(m)
	<-m.ready
	return m.err
}

// Close ends the loads under way, once Serve has returned. The caller closes the models.
func (s *Server) Close() {
	s.endLoads()
	s.catalog.loads.Wait()
}

// Serve answers on l until ctx ends. Then it closes l, and returns once the open
// requests have finished or the time to drain them has passed.
func (s *Server) Serve(ctx context.Context, l net.Listener) error {
	requests, cutShort := context.WithCancelCause(context.WithoutCancel(ctx))
	var sampling sync.WaitGroup
	defer sampling.Wait()
	defer cutShort(nil)
	sampling.Go(func() { s.sample(requests) })
	server := &http.Server{
		Handler:     s.handler(ctx),
		BaseContext: func(net.Listener) context.Context { return requests },
		ErrorLog:    s.log, MaxHeaderBytes: maxHeaders, IdleTimeout: idleTime,
		ReadTimeout: s.config.Patience, WriteTimeout: s.config.Patience,
	}
	defer server.Close()
	l = netutil.LimitListener(l, maxConnections+s.queue.size)
	if s.config.TLS != nil {
		l = tls.NewListener(l, s.config.TLS) // outermost, or net/http would not tell of failed handshakes
	}
	failed := make(chan error, 1)
	go func() { failed <- server.Serve(l) }()
	select {
	case err := <-failed:
		return fmt.Errorf("cannot accept connections: %w", err)
	case <-ctx.Done():
	}
	if running, waiting := s.queue.load(); running+waiting > 0 {
		s.log.Printf("stopping; open answers (%d) have %v to finish", running+waiting, s.config.Drain)
	}
	defer time.AfterFunc(s.config.Drain, func() {
		cutShort(dialect.Unavailable("shutting_down", "the server stopped before the answer was complete"))
	}).Stop()
	draining, cancel := context.WithTimeout(context.WithoutCancel(ctx), s.config.Drain+lastWordTime)
	defer cancel()
	_ = server.Shutdown(draining) // Close ends the connections that outstay it
	<-failed
	return nil
}
