package engine

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/goclust/goclust/engine/internal/backend/cores"
	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/picture"
	"github.com/goclust/goclust/engine/internal/text/tokenizer"
	"github.com/goclust/goclust/engine/internal/vision"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
)

// A seer is rank 0's means of seeing images. Its tower is loaded for the first of them. That
// runs on the goroutine of the request, with threads of its own, beside the model's steps.
type seer struct {
	*vision.Tower
	model *group.Model
	token int32 // that stands for each vector

	turn   chan struct{} // held while the tower loads or runs
	closed context.Context
	close  context.CancelCauseFunc
	runs   int // of the tower

	mu     sync.Mutex // guards the following
	busy   bool
	stale  bool // the plan no longer has room for the tower
	eye    *vision.Eye
	unload func()
	recent recentImages
}

// openSight leaves a model blind if its tower cannot be used, unless that was asked for by name.
func (m *Model) openSight(opts *Options) error {
	tower, err := m.held.Weights.OpenTower()
	if err == nil {
		m.seer, err = newSeer(m.held, tower, m.vocab)
	}
	if err == nil {
		m.scheduler.Replanned = m.seer.makeWay
		m.held.AtClose = append(m.held.AtClose, m.seer.end)
		return nil
	}
	m.blind = fmt.Errorf("the model cannot see images: %w", err)
	if opts.MMProj != "" && opts.tower() != transfer.NoTower {
		return m.blind
	}
	return nil
}

// tower returns the setting as [transfer.Options] has it.
func (o *Options) tower() string {
	if o.draftOf != nil || strings.EqualFold(o.MMProj, transfer.NoTower) {
		return transfer.NoTower
	}
	return o.MMProj
}

func newSeer(model *group.Model, tower *vision.Tower, vocab *tokenizer.Tokenizer) (*seer, error) {
	encode := func(spelling string) []int32 { return vocab.Encode(spelling, tokenizer.Options{Special: true}) }
	marks := &tower.Marks
	if len(encode(marks.Token)) != 1 && marks.Spare != "" {
		marks.Token = marks.Spare
	}
	for _, spelling := range []string{marks.Placeholder, marks.Token} {
		if len(encode(spelling)) != 1 {
			return nil, fmt.Errorf("its vocabulary lacks %s; use the vision tower that was published with this model", spelling)
		}
	}
	s := &seer{Tower: tower, model: model, token: encode(marks.Token)[0], turn: make(chan struct{}, 1)}
	if model.Weights.Blocks.NGrams.Dim > 0 {
		s.Filler = s.token // which its n-grams hash
	}
	s.closed, s.close = context.WithCancelCause(context.Background())
	s.recent.room = min(mostRecentBytes, mostRecentLargest*tower.ImageBytes())
	return s, nil
}

// see returns the vectors of a picture, which the caller must not change.
func (s *seer) see(ctx context.Context, p *picture.Picture, salt string) ([]float32, error) {
	key := imageKey{p.Digest, salt}
	if vectors := s.recall(key); vectors != nil {
		return vectors, nil
	}
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	defer context.AfterFunc(s.closed, func() { cancel(context.Cause(s.closed)) })()
	select {
	case s.turn <- struct{}{}:
		defer func() { <-s.turn }()
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
	if vectors := s.recall(key); vectors != nil || s.closed.Err() != nil {
		return vectors, context.Cause(s.closed)
	}
	pixels, err := p.Decode(ctx)
	if err != nil {
		return nil, err
	}
	s.update(func() { s.busy = true })
	defer s.update(func() { s.busy = false })
	if s.eye == nil {
		if err := s.load(ctx); err != nil {
			return nil, err
		}
	}
	s.runs++
	vectors, err := s.eye.See(ctx, pixels)
	if err == nil {
		s.update(func() { s.recent.add(key, vectors) })
	}
	return vectors, err
}

func (s *seer) recall(key imageKey) (vectors []float32) {
	s.update(func() { vectors = s.recent.find(key) })
	return vectors
}

// update makes a change under the mutex, and frees a stale tower unless it is in use.
func (s *seer) update(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	if s.stale && !s.busy {
		if s.eye != nil {
			s.unload()
		}
		s.eye, s.stale, s.recent.images = nil, false, nil
	}
}

func (s *seer) bytes() int64 { return s.Bytes(cpu.Sizes{}) + s.recent.room }

func (s *seer) load(ctx context.Context) error {
	release, err := s.model.MakeRoomForTower(ctx, s.bytes())
	if errors.Is(err, ErrNoRoom) {
		return imageError{err}
	} else if err != nil {
		return err
	}
	own := cores.Mine() // all of them, as the host's other ranks have no part in it
	device := cpu.New(cmp.Or(s.model.Group().Threads, cores.Threads(own, []cores.Claim{own})))
	s.unload = func() {
		device.Close()
		release()
	}
	eye, err := s.Load(ctx, device)
	if changed := s.model.Weights.CheckTower(); changed != nil {
		err = changed
	}
	if err != nil {
		s.unload()
		return fmt.Errorf("loading the vision tower: %w", err)
	}
	s.eye = eye
	return nil
}

// makeWay frees the tower, once it is done with the image that it has.
func (s *seer) makeWay() { s.update(func() { s.stale = true }) }

// end frees it for good.
func (s *seer) end(context.Context) error {
	s.close(group.ErrClosed)
	s.turn <- struct{}{}
	s.makeWay()
	<-s.turn
	return nil
}
