package server

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
)

// generate takes a request through the queue, its model's load and its answer.
func (r *request) generate(route dialect.Route) error {
	s, ctx := r.server, r.http.Context()
	if err := s.catalog.checkReady(); err != nil {
		return err
	}
	// The place comes first, so that the queue also bounds the bodies in memory.
	if err := s.queue.enter(1); err != nil {
		return err
	}
	defer s.queue.leave(1)
	body, done, err := r.readForModel(route)
	defer done()
	if err != nil {
		return err
	}
	if err := s.prepare(ctx, func() error { return r.parse(ctx, body, route) }); err != nil {
		return err
	}
	m := s.catalog.use(r.entry)
	defer s.catalog.release(m)
	if err := r.await(ctx, m); err != nil {
		return err
	}
	if err := checkKind(m.entry, m.Describe().Kind, route); err != nil {
		return err
	}
	if err := s.prepare(ctx, func() error { return r.read(m, route.Read) }); err != nil {
		return err
	}
	more := max(0, len(r.job.Requests)-1)
	if more >= s.queue.size {
		return dialect.BadField("invalid_value", "n", "%d answers are more than the %d that this server's queue holds", more+1, s.queue.size)
	}
	if err := s.queue.enter(more); err != nil {
		return err
	}
	defer s.queue.leave(more)
	err = r.answer(ctx, m)
	if errors.Is(err, engine.ErrNoRoom) && !errors.Is(err, engine.ErrImage) && s.catalog.several() {
		s.catalog.retire(m) // it may fit the ranks that are left, in the place of another
	}
	return m.explain(ctx, err)
}

// explain tells clients to try again if the model refuses every request, as /health does.
func (m *instance) explain(ctx context.Context, err error) error {
	if err == nil {
		return nil
	}
	if stats := m.read(ctx).Stats; stats.Err != nil && errors.Is(err, stats.Err) {
		return dialect.Unavailable(condition(stats), err.Error())
	}
	return err
}

// prepare lets few bodies be parsed and tokenised at once: one may take 30 times its size.
func (s *Server) prepare(ctx context.Context, work func() error) error {
	select {
	case s.preparing <- struct{}{}:
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() { <-s.preparing }()
	return work()
}

// parse takes the fields that matter before the model is there.
func (r *request) parse(ctx context.Context, body []byte, route dialect.Route) (err error) {
	if r.Fields, err = dialect.Parse(body); err != nil {
		return err
	}
	r.Out.On = route.Streams != dialect.NeverStreams && r.Flag("stream", route.Streams == dialect.StreamsByDefault)
	r.entry, err = r.server.catalog.choose(ctx, r.Text("model"), route)
	return cmp.Or(r.Mistake(), err)
}

// await keeps a stream alive while its model loads.
func (r *request) await(ctx context.Context, m *instance) error {
	silence := time.NewTicker(r.server.config.KeepAlive)
	defer silence.Stop()
	for {
		select {
		case <-m.ready:
			r.Used.Loaded = time.Now()
			return m.failure()
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-silence.C:
			r.Out.KeepAlive()
			if err := r.flush(); err != nil {
				return err
			}
		}
	}
}

func (r *request) read(m *instance, read func(*dialect.Exchange) (*dialect.Job, error)) error {
	s := r.server
	r.Model = &dialect.Model{
		Name: m.entry.Names[0], Context: m.Info().Context, Tokenizer: m.Tokenizer(), Template: m.template, Truncates: s.config.Truncate,
		Recommend: func(request *engine.Request) {
			m.Recommend(request)
			s.config.Sampling(request)
		},
	}
	r.ShowImagesTo(r.Model.Tokenizer)
	user := readUser(r.Fields)
	j, err := read(&r.Exchange)
	if err != nil {
		return err
	}
	for _, notice := range r.Notices() {
		s.notices.once(notice)
	}
	cacheSalt := salt(r.Client, user, r.User)
	for i := range j.Requests {
		j.Requests[i].CacheSalt = cacheSalt
	}
	r.job = j
	return nil
}

// maxQuery bounds the body of a request that only names a model.
const maxQuery = 1 << 20

// look answers a request that needs no model.
func (r *request) look(route dialect.Route) error {
	s, body, err := r.server, []byte("{}"), error(nil)
	if r.http.Method == http.MethodPost {
		if err := s.queue.enter(1); err != nil {
			return err
		}
		defer s.queue.leave(1)
		if body, err = r.readBody(r.http.Body, maxQuery); err != nil {
			return err
		}
	}
	q := &dialect.Query{ID: r.http.PathValue("id"), Client: r.Client, Models: s.catalog}
	if q.Fields, err = dialect.Parse(body); err != nil {
		return err
	}
	answer, err := route.Look(r.http.Context(), q)
	if err != nil {
		return err
	}
	return s.reply(r.w, http.StatusOK, answer)
}
