package server

import (
	"context"
	"net/http"
	"sync"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// A step is a token of one choice, or the error that ends it.
type step struct {
	index int
	first bool
	token engine.Token
	err   error

	promptScores [][]engine.Logprob // with the first, if the job wants them
}

// answer runs the request's job, and writes what comes of it.
func (r *request) answer(ctx context.Context, m Model) error {
	j, s := r.job, r.server
	if j.Encode != nil {
		return r.encode(ctx, m)
	}
	steps, stop := s.start(ctx, m, j)
	defer stop()
	silence := time.NewTicker(s.config.KeepAlive)
	defer silence.Stop()
	for open := len(j.Requests); open > 0; {
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-silence.C:
			if j.Wait != nil && r.Out.On {
				j.Wait()
			}
			r.Out.KeepAlive()
		case next := <-steps:
			if next.err != nil {
				return next.err
			}
			r.account(next)
			if next.promptScores != nil {
				j.Scored(next.index, next.promptScores)
			}
			j.Token(next.index, next.token)
			if next.token.Finish != "" {
				open--
			}
		}
		if r.Out.Pending.Len() > 0 {
			silence.Reset(s.config.KeepAlive)
		}
		if err := r.flush(); err != nil {
			return err
		}
	}
	whole := j.End()
	if r.Out.On {
		return r.flush()
	}
	return s.reply(r.w, http.StatusOK, whole)
}

// start generates each choice in its turn. Stop returns once all have ended, and
// so have given up their part of the cache.
func (s *Server) start(ctx context.Context, m Model, j *dialect.Job) (_ <-chan step, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	steps := make(chan step, 64)
	var running sync.WaitGroup
	for i, request := range j.Requests {
		next := step{index: i, first: true}
		send := func(t engine.Token, err error) bool {
			next.token, next.err = t, err
			select {
			case steps <- next:
				next = step{index: i}
				return true
			case <-ctx.Done():
				return false
			}
		}
		running.Go(func() {
			done, err := s.queue.await(ctx)
			if err != nil {
				return
			}
			defer done()
			if j.Scored != nil {
				next.promptScores, err = m.Logprobs(ctx, request.Tokens, request.TopLogprobs)
			}
			reused := 0
			if err == nil && j.Caches {
				reused, err = cachePrompt(ctx, m, request)
			}
			if err != nil || j.PromptOnly {
				send(engine.Token{Finish: engine.FinishLength, Reused: reused}, err)
				return
			}
			m.Generate(ctx, request)(send)
		})
	}
	return steps, func() {
		cancel()
		running.Wait()
	}
}

// cachePrompt computes a prompt, and drops the token that comes of it.
func cachePrompt(ctx context.Context, m Model, r engine.Request) (reused int, err error) {
	r.MaxTokens = 1
	for t, failure := range m.Generate(ctx, r) {
		reused, err = t.Reused, failure
	}
	return reused, err
}

func (r *request) account(next step) {
	if r.job.PromptOnly {
		r.Used.Reused += next.token.Reused
		return
	}
	used, counts := &r.Used, &r.server.counts
	used.Generated++
	if used.Generated == 1 {
		used.Began = time.Now()
		counts.countStart(used.Prompt, used.Began.Sub(used.Arrived))
	}
	if next.token.InReasoning {
		used.Reasoning++
	}
	reused := 0
	if next.first && next.index%r.job.Choices == 0 { // a prompt counts once, however many choices it has
		reused = next.token.Reused
	}
	used.Reused += reused
	counts.countToken(reused)
}
