package server

import (
	"log"
	"sync"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
)

// notices logs what clients send with every request, once each.
type notices struct {
	log    *log.Logger
	mu     sync.Mutex
	logged map[dialect.Notice]bool
}

// once logs a client's text, quoted, after words of the server's own.
func (n *notices) once(notice dialect.Notice) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.logged[notice] || len(n.logged) == dialect.MaxNotices {
		return
	}
	if n.logged == nil {
		n.logged = map[dialect.Notice]bool{}
	}
	n.logged[notice] = true
	n.log.Printf("%s: %q", notice.Words, notice.ClientText)
	if len(n.logged) == dialect.MaxNotices {
		n.log.Printf("after %d notices about requests, no more are logged", dialect.MaxNotices)
	}
}
