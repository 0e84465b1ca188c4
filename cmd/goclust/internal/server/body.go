package server

import (
	"errors"
	"io"
	"net/http"
	"os"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
)

// Limits on the bodies of requests.
const (
	maxBody     = 4 << 20
	maxLongBody = 16 << 20  // for the longest contexts
	imageRoom   = 256 << 20 // for what all requests under way hold beyond their limit for text
)

// bodyLimit leaves room for a full context, even of text that JSON escapes.
func bodyLimit(context int) int64 {
	const bytesPerToken, mebibyte = 16, 1 << 20
	mebibytes := (int64(context)*bytesPerToken + mebibyte - 1) / mebibyte
	return min(max(maxBody, mebibytes*mebibyte), maxLongBody)
}

// readForModel lets a body be larger by its images, if the route takes those and a model
// may see. They count against imageRoom until done is called, as do those that it recalls.
func (r *request) readForModel(route dialect.Route) (body []byte, done func(), err error) {
	s, claimed := r.server, r.http.ContentLength
	context, sees := s.catalog.mostTaken()
	limit := bodyLimit(context)
	room := &roomForImages{ReadCloser: r.http.Body, server: s, free: limit}
	r.Recall, done = room.take, func() { s.images.Release(room.taken) }
	if !route.Images || !sees || claimed >= 0 && claimed <= limit {
		body, err = r.readBody(r.http.Body, limit)
		room.free -= int64(len(body))
		return body, done, err
	}
	// The request keeps its own Body: what is drained of that after a refusal must take no room.
	body, err = r.readBody(room, dialect.MaxWithImages)
	if err == nil && int64(dialect.BesideImages(body)) > limit {
		err = dialect.Refusal(http.StatusRequestEntityTooLarge, "request_too_large", "without its PNG, JPEG and WebP images, the body is over the limit of %d MiB", limit>>20)
	}
	return body, done, err
}

// roomForImages takes it as the bytes come, so that a client cannot hold what it does not send.
type roomForImages struct {
	io.ReadCloser
	server      *Server
	free, taken int64
}

var errNoRoomForImages = dialect.Refusal(http.StatusTooManyRequests, "queue_full", "the images of the requests under way fill their %d MiB; try again shortly", imageRoom>>20)

func (r *roomForImages) Read(buf []byte) (int, error) {
	n, err := r.ReadCloser.Read(buf)
	if err := r.take(n); err != nil {
		return 0, err
	}
	return n, err
}

func (r *roomForImages) take(bytes int) error {
	more := max(0, int64(bytes)-r.free)
	if !r.server.images.TryAcquire(more) {
		return errNoRoomForImages
	}
	r.free, r.taken = r.free+more-int64(bytes), r.taken+more
	return nil
}

func (r *request) readBody(from io.ReadCloser, limit int64) ([]byte, error) {
	tooLarge := dialect.Refusal(http.StatusRequestEntityTooLarge, "request_too_large", "the body is over the limit of %d MiB", limit>>20)
	if r.http.ContentLength > limit {
		return nil, tooLarge
	}
	body, err := io.ReadAll(http.MaxBytesReader(r.w, from, limit))
	switch _, overran := errors.AsType[*http.MaxBytesError](err); {
	case errors.Is(err, errNoRoomForImages):
		return nil, err
	case overran:
		return nil, tooLarge
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, dialect.Refusal(http.StatusRequestTimeout, "request_timeout", "the request took over %v to arrive", r.server.config.Patience)
	case err != nil:
		return nil, dialect.Refusal(http.StatusBadRequest, "invalid_body", "cannot read the body: %v", err)
	}
	return body, nil
}
