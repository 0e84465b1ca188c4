package server

import (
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
