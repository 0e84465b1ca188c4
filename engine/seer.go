package engine

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/goclust/goclust/engine/internal/backend/cores"
	"github.com/goclust/goclust/engine/internal/backend/cpu"
	"github.com/goclust/goclust/engine/internal/cluster/group"
	"github.com/goclust/goclust/engine/internal/interval"
	"github.com/goclust/goclust/engine/internal/picture"
	"github.com/goclust/goclust/engine/internal/schedule/batch"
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
	s.closed, s.close = context.WithCancelCause(context.Background())
	s.recent.room = min(mostRecentBytes, mostRecentLargest*tower.ImageBytes())
	return s, nil
}

// An imageError is the request's fault.
type imageError struct{ error }

func (e imageError) Unwrap() []error { return []error{ErrImage, e.error} }

// showImages returns what a predictor must be told of a request's images.
func (m *Model) showImages(ctx context.Context, r *Request, tokens []int32) (_ []batch.Image, see func(image int) ([]float32, error), _ error) {
	if len(r.Images) == 0 {
		return nil, nil, nil
	}
	images, pictures, err := m.findImages(tokens, r.Images)
	if err != nil {
		return nil, nil, imageError{err}
	}
	return images, func(i int) ([]float32, error) { return m.seer.see(ctx, pictures[i], r.CacheSalt) }, nil
}

// findImages returns where a request's images lie among its tokens. It reads only their headers.
func (m *Model) findImages(tokens []int32, given []Image) (images []batch.Image, pictures []*picture.Picture, _ error) {
	if m.seer == nil {
		return nil, nil, m.blind
	}
	s, at := m.seer, 0
	for i, image := range given {
		p, err := picture.Read(image.Data)
		var grid vision.Grid
		if err == nil {
			grid, err = s.Grid(p.Width, p.Height)
		}
		if err != nil {
			return nil, nil, fmt.Errorf("image %d: %w", i+1, err)
		}
		found := batch.Image{Digest: p.Digest, Columns: grid.Columns, Mutual: s.Mutual, Filler: s.Filler}
		for range grid.Tiles {
			first := at + slices.Index(tokens[at:], s.token)
			tile := interval.Range{Lo: first, Hi: first + grid.Rows*grid.Columns}
			if first < at || tile.Hi > len(tokens) || slices.ContainsFunc(tokens[tile.Lo:tile.Hi], func(id int32) bool { return id != s.token }) {
				return nil, nil, fmt.Errorf("the prompt lacks the tokens of image %d; %s", i+1, howToShowImages)
			}
			found.Tiles, at = append(found.Tiles, tile), tile.Hi
		}
		images, pictures = append(images, found), append(pictures, p)
	}
	if slices.Contains(tokens[at:], s.token) {
		return nil, nil, fmt.Errorf("the prompt has more of the token %s than its images take; %s", s.Marks.Token, howToShowImages)
	}
	return images, pictures, nil
}

const howToShowImages = "take Tokens from Template.Encode, and Images from Template.Images"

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

func (s *seer) load(ctx context.Context) error {
	release, err := s.model.MakeRoomForTower(ctx, s.Bytes(cpu.Sizes{})+s.recent.room)
	if err != nil {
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

// The vectors of recent images serve prompts that have them after other words. They take at
// most so many bytes, and no more than so many of the largest would.
const mostRecentBytes, mostRecentLargest = 64 << 20, 16

type imageKey struct {
	digest [32]byte
	salt   string
}

type recentImage struct {
	key     imageKey
	vectors []float32
}

type recentImages struct {
	room   int64
	images []recentImage // the last used first
}

func (r *recentImages) find(key imageKey) []float32 {
	i := slices.IndexFunc(r.images, func(image recentImage) bool { return image.key == key })
	if i < 0 {
		return nil
	}
	found := r.images[i]
	r.images = slices.Insert(slices.Delete(r.images, i, i+1), 0, found)
	return found.vectors
}

func (r *recentImages) add(key imageKey, vectors []float32) {
	r.images = slices.Insert(r.images, 0, recentImage{key, vectors})
	left := r.room
	r.images = slices.DeleteFunc(r.images, func(image recentImage) bool {
		left -= 4*int64(len(image.vectors)) + int64(len(image.key.salt))
		return left < 0
	})
}
