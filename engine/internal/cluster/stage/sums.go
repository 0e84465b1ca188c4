package stage

import (
	"context"
	"time"

	"github.com/goclust/goclust/engine/internal/backend"
	"github.com/goclust/goclust/ranks"
)

// sums is the stage's [nn.Reducer].
type sums struct {
	device backend.Device
	alone  bool // the stage has no other rank, so sum reads nothing
	sum    func(ctx context.Context, x backend.Rows, sparse bool) error

	pauses   *pauseMeter
	waited   time.Duration // for other ranks, in all
	underWay bool
	done     chan error
}

func (s *sums) Sum(ctx context.Context, x backend.Rows, sparse, background bool) error {
	if !s.alone {
		if err := s.device.Finish(ctx); err != nil {
			return err
		}
	}
	if err := s.Wait(); err != nil {
		return err
	}
	if background {
		s.underWay = true
		go s.sumAside(ctx, x, sparse)
		return nil
	}
	start := s.beginWait()
	err := s.sum(ctx, x, sparse)
	s.endWait(start)
	return err
}

func (s *sums) beginWait() time.Time {
	now := time.Now()
	s.pauses.beginWait(now)
	return now
}

func (s *sums) endWait(start time.Time) {
	now := time.Now()
	s.pauses.endWait(now)
	s.waited += now.Sub(start)
}

func (s *sums) sumAside(ctx context.Context, x backend.Rows, sparse bool) {
	s.done <- s.sum(ranks.WithoutSpin(ctx), x, sparse)
}

func (s *sums) Wait() error {
	if !s.underWay {
		return nil
	}
	start := s.beginWait()
	err := <-s.done
	s.underWay = false
	s.endWait(start)
	return err
}
