package server

import (
	"context"
	"errors"
	"io"
	"net/http"
	"os"
)

// A reader makes a job of the fields of one endpoint.
type reader func(fields, *loaded) (*job, error)

// generating answers the requests that read understands.
func (s *Server) generating(read reader) handler {
	return func(w http.ResponseWriter, r *http.Request) error {
		out := &stream{server: s, w: w}
		err := s.generate(out, r, read)
		if errors.Is(err, context.Canceled) {
			err = errClientLeft
		}
		status := http.StatusOK
		if err != nil {
			status = explain(err).status
		}
		s.counts.countRequest(status)
		if status == http.StatusInternalServerError {
			s.log.Printf("a request failed: %v", err)
		}
		if err != nil && out.begun {
			out.event(explain(err).body())
			_ = out.flush() // nothing more can be said to a client that has gone
			return nil
		}
		return err
	}
}

func (s *Server) generate(out *stream, r *http.Request, read reader) error {
	m, err := s.model()
	if err != nil {
		return err
	}
	// The place comes first, so that the queue also bounds the bodies in memory.
	if err := s.queue.enter(1); err != nil {
		return err
	}
	defer s.queue.leave(1)
	body, err := s.readBody(out.w, r, bodyLimit(m.Info().Context))
	if err != nil {
		return err
	}
	j, err := s.prepare(r.Context(), sentKey(r), body, m, read)
	if err != nil {
		return err
	}
	if len(j.requests) > s.queue.size {
		return badField("invalid_value", "n", "%d answers are more than the %d that this server's queue holds", len(j.requests), s.queue.size)
	}
	if err := s.queue.enter(len(j.requests) - 1); err != nil {
		return err
	}
	defer s.queue.leave(len(j.requests) - 1)
	return s.answer(r.Context(), out, m, j)
}

// prepare lets few bodies be parsed and tokenised at once: one may take 30 times its size.
func (s *Server) prepare(ctx context.Context, key keyHash, body []byte, m *loaded, read reader) (*job, error) {
	select {
	case s.preparing <- struct{}{}:
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	defer func() { <-s.preparing }()
	f, err := parseFields(body)
	if err != nil {
		return nil, err
	}
	salt := readSalt(key, f)
	j, err := read(f, m)
	if err != nil {
		return nil, err
	}
	for _, name := range f.ignored {
		m.notices.once("a field of requests is ignored", name)
	}
	for i := range j.requests {
		j.requests[i].CacheSalt = salt
	}
	return j, nil
}

// bodyLimit leaves room for a full context, even of text that JSON escapes.
func bodyLimit(context int) int64 {
	const bytesPerToken, mebibyte = 16, 1 << 20
	mebibytes := (int64(context)*bytesPerToken + mebibyte - 1) / mebibyte
	return min(max(maxBody, mebibytes*mebibyte), maxLongBody)
}

func (s *Server) readBody(w http.ResponseWriter, r *http.Request, limit int64) ([]byte, error) {
	tooLarge := refusal(http.StatusRequestEntityTooLarge, "request_too_large", "the body is over the limit of %d MiB", limit>>20)
	if r.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, limit))
	switch _, overran := errors.AsType[*http.MaxBytesError](err); {
	case overran:
		return nil, tooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, refusal(http.StatusRequestTimeout, "request_timeout", "the request took over %v to arrive", s.config.Patience)
	case err != nil:
		return nil, refusal(http.StatusBadRequest, "invalid_body", "cannot read the body: %v", err)
	}
	return body, nil
}
