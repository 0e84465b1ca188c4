package server

import (
	"context"
	"crypto/rand"
	"maps"
	"net/http"
	"sync"
	"time"

	"github.com/goclust/goclust/engine"
)

// A step is a token of one choice, or the error that ends it.
type step struct {
	index int
	first bool
	token engine.Token
	err   error
}

// keepAliveTime is how often a silent stream, such as one in the queue or one that
// waits for the ranks to recover, shows proxies that it is alive.
const keepAliveTime = 10 * time.Second

func (s *Server) answer(ctx context.Context, out *stream, m Model, j *job) error {
	began := time.Now()
	steps, stop := s.start(ctx, m, j)
	defer stop()
	idPrefix, whole, chunk := j.shape.names()
	head := object{"id": idPrefix + rand.Text(), "object": chunk, "created": began.Unix(), "model": s.config.Name}
	with := func(more object) object {
		maps.Copy(more, head)
		return more
	}
	silence := time.NewTicker(keepAliveTime)
	defer silence.Stop()
	tokens := make([][]engine.Token, len(j.requests))
	for open := len(j.requests); open > 0; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-silence.C:
			if j.stream {
				out.line(": waiting")
			}
		case next := <-steps:
			if next.err != nil {
				return next.err
			}
			s.account(j, next, began)
			if next.token.Finish != "" {
				open--
			}
			if !j.stream {
				tokens[next.index] = append(tokens[next.index], next.token)
				continue
			}
			for _, choice := range j.shape.chunks(next.index, next.token) {
				out.event(with(object{"choices": []object{choice}}))
				silence.Reset(keepAliveTime)
			}
		}
		if err := out.flush(); err != nil {
			return err
		}
	}
	if j.stream {
		if j.streamUsage {
			out.event(with(object{"choices": []object{}, "usage": j.usage()}))
		}
		out.line("data: [DONE]")
		return out.flush()
	}
	var choices []object
	for i := range tokens {
		choices = append(choices, j.shape.whole(i, tokens[i]))
	}
	head["object"] = whole
	return s.reply(out.w, http.StatusOK, with(object{"choices": choices, "usage": j.usage()}))
}

// start generates each choice in its turn. Stop returns once all have ended, and
// so have given up their part of the cache.
func (s *Server) start(ctx context.Context, m Model, j *job) (_ <-chan step, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	steps := make(chan step, 64)
	var running sync.WaitGroup
	for i, request := range j.requests {
		first := true
		send := func(t engine.Token, err error) bool {
			select {
			case steps <- step{i, first, t, err}:
				first = false
				return true
			case <-ctx.Done():
				return false
			}
		}
		running.Go(func() {
			if j.promptOnly {
				send(engine.Token{Finish: engine.FinishLength}, nil)
			} else if done, err := s.queue.await(ctx); err == nil {
				defer done()
				m.Generate(ctx, request)(send)
			}
		})
	}
	return steps, func() {
		cancel()
		running.Wait()
	}
}

func (s *Server) account(j *job, next step, began time.Time) {
	if j.promptOnly {
		return
	}
	j.generatedTokens++
	if j.generatedTokens == 1 {
		s.counts.countStart(j.promptTokens, time.Since(began))
	}
	reused := 0
	if next.first && next.index%j.choices == 0 { // a prompt counts once, however many choices it has
		reused = next.token.Reused
	}
	j.reusedTokens += reused
	s.counts.countToken(reused)
}
