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
	start := time.Now()
	err := s.sum(ctx, x, sparse)
	s.waited += time.Since(start)
	return err
}

func (s *sums) sumAside(ctx context.Context, x backend.Rows, sparse bool) {
	s.done <- s.sum(ranks.WithoutSpin(ctx), x, sparse)
}

func (s *sums) Wait() error {
	if !s.underWay {
		return nil
	}
	start := time.Now()
	err := <-s.done
	s.underWay, s.waited = false, s.waited+time.Since(start)
	return err
}
