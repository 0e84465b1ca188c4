package server

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
)

// errClientLeft ends a request that has nobody to answer. Its status is nginx's.
var errClientLeft = dialect.Refusal(statusClientLeft, "", "the client has left")

const statusClientLeft = 499

// retryAfter is in seconds.
const retryAfter = "1"

// A request is one of HTTP's, from its arrival to its line in the log.
type request struct {
	dialect.Exchange
	server *Server
	w      http.ResponseWriter
	http   *http.Request
	route  route
	entry  *entry       // once it has named one
	job    *dialect.Job // once it has been read
	begun  bool         // its stream has
}

// A handler returns an error only if it has written nothing, or part of a stream.
type handler func(*request) error

func (r *request) serve(h handler) {
	r.Used.Arrived, r.Out = time.Now(), &dialect.Stream{Framing: r.route.dialect.Framing}
	err := h(r)
	if errors.Is(err, context.Canceled) {
		err = errClientLeft
	}
	outcome := &dialect.Error{Status: http.StatusOK}
	if err != nil {
		outcome = r.route.dialect.Explain(err)
	}
	// These come first, so that a client that has its answer finds them done.
	if r.route.counted {
		r.server.counts.countRequest(outcome.Status)
	}
	r.log(outcome)
	if err != nil && outcome != errClientLeft {
		r.refuse(outcome)
	}
}

// refuse says no more to a client that has gone.
func (r *request) refuse(e *dialect.Error) {
	switch {
	case !r.begun:
		if e.Status == http.StatusTooManyRequests || e.Status == http.StatusServiceUnavailable {
			r.w.Header().Set("Retry-After", retryAfter)
		}
		_ = r.server.reply(r.w, e.Status, r.route.dialect.Refusal(e))
		return
	case r.job != nil && r.job.Fail != nil:
		r.job.Fail(e)
	default:
		r.Out.Send(r.route.dialect.Refusal(e))
	}
	_ = r.flush()
}

// log shows nothing of the body but the model that it has chosen. Even a refusal's
// message may quote the client's text.
func (r *request) log(outcome *dialect.Error) {
	if r.route.polled && (outcome.Status == http.StatusOK || outcome.Status == http.StatusServiceUnavailable) {
		return
	}
	used := r.Used
	line := fmt.Sprintf("%s %s %.16s %.100s %d", used.Arrived.Format(time.DateTime), r.http.RemoteAddr, r.http.Method, r.http.URL.EscapedPath(), outcome.Status)
	if outcome.Code != "" {
		line += " " + outcome.Code
	}
	if outcome.Param != "" {
		line += " " + strconv.Quote(outcome.Param)
	}
	line += fmt.Sprintf(" in %.2f s", time.Since(used.Arrived).Seconds())
	if r.entry != nil {
		line += ", " + r.entry.Names[0]
	}
	if used.Generated > 0 {
		line += fmt.Sprintf("; prompt: %d, %d reused; generated: %d, the first after %.2f s", used.Prompt, used.Reused, used.Generated, used.Began.Sub(used.Arrived).Seconds())
	} else if r.job != nil && r.job.Encode != nil && used.Prompt > 0 {
		line += fmt.Sprintf("; encoded: %d", used.Prompt)
	}
	r.server.log.Print(line)
	if outcome.Status == http.StatusInternalServerError {
		r.server.log.Printf("a request failed: %v", outcome)
	}
}

// flush begins a stream only with its first bytes, so that an error before
// those can have its own status.
func (r *request) flush() error {
	out := r.Out
	if out.Pending.Len() == 0 {
		return out.Err
	}
	if !r.begun {
		r.begun = true
		r.w.Header().Set("Content-Type", out.ContentType())
		r.w.Header().Set("Cache-Control", "no-cache")
		r.w.Header().Set("X-Accel-Buffering", "no") // for nginx
	}
	defer out.Pending.Reset()
	if err := r.server.send(r.w, out.Pending.Bytes()); err != nil {
		return err
	}
	return out.Err
}
