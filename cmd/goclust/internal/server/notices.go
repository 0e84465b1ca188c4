package server

import (
	"log"
	"sync"
)

// maxNotices bounds both what is remembered and what clients can make the server log.
const maxNotices = 1024

// notices logs what clients send with every request, once each.
type notices struct {
	log    *log.Logger
	mu     sync.Mutex
	logged map[[2]string]bool
}

// once logs a client's text, quoted, after words of the server's own.
func (n *notices) once(words, clientText string) {
	n.mu.Lock()
	defer n.mu.Unlock()
	key := [2]string{words, clientText}
	if n.logged[key] || len(n.logged) == maxNotices {
		return
	}
	if n.logged == nil {
		n.logged = map[[2]string]bool{}
	}
	n.logged[key] = true
	n.log.Printf("%s: %q", words, clientText)
	if len(n.logged) == maxNotices {
		n.log.Printf("after %d notices about requests, no more are logged", maxNotices)
	}
}
