package server

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// send gives a client its patience afresh for each part of data.
func (s *Server) send(w http.ResponseWriter, data []byte) error {
	control := http.NewResponseController(w)
	for part := range slices.Chunk(data, 64<<10) {
		_ = control.SetWriteDeadline(time.Now().Add(s.config.Patience)) // fails only where the write will
		if _, err := w.Write(part); err != nil || control.Flush() != nil {
			return errClientLeft
		}
	}
	return nil
}

func (s *Server) reply(w http.ResponseWriter, status int, body any) error {
	data, err := json.Marshal(body)
	if err != nil {
		return err
	}
	data = append(data, '\n')
	w.Header().Set("Content-Type", "application/json")
	// A length makes a refusal complete before the request has been drained. An answer
	// has none, so that it ends only once its place in the queue is free.
	if status != http.StatusOK {
		w.Header().Set("Content-Length", strconv.Itoa(len(data)))
	}
	w.WriteHeader(status)
	return s.send(w, data)
}

// A stream writes server-sent events. It begins only with its first, so that an
// error before that can have its own status.
type stream struct {
	server  *Server
	w       http.ResponseWriter
	begun   bool
	pending bytes.Buffer
	err     error
}

func (s *stream) line(text string) { s.pending.WriteString(text + "\n\n") }

func (s *stream) event(body object) {
	if data, err := json.Marshal(body); err != nil {
		s.err = err
	} else {
		s.line("data: " + string(data))
	}
}

func (s *stream) flush() error {
	if s.pending.Len() == 0 {
		return s.err
	}
	if !s.begun {
		s.begun = true
		s.w.Header().Set("Content-Type", "text/event-stream; charset=utf-8")
		s.w.Header().Set("Cache-Control", "no-cache")
		s.w.Header().Set("X-Accel-Buffering", "no") // for nginx
	}
	defer s.pending.Reset()
	if err := s.server.send(s.w, s.pending.Bytes()); err != nil {
		return err
	}
	return s.err
}

// An object is JSON on its way to a client.
type object = map[string]any

func orNull(s string) any {
	if s == "" {
		return nil
	}
	return s
}
