package main

import (
	"context"
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

// trainSerially has the whole of each batch, and no Comm.
func trainSerially(net network, steps int) (losses []float32) {
	for step := range steps {
		inputs, answers := samples(step, 0, 1)
		loss, slopes := squaredError(net.forward(inputs), answers, 1.0/batch)
		for _, l := range slices.Backward(net) {
			slopes = l.backward(slopes)
			l.descend(learningRate)
		}
		losses = append(losses, loss)
	}
	return losses
}

func (net network) allWeights() (all []float32) {
	for _, l := range net {
		all = append(all, l.weights...)
	}
	return all
}

func near(a, b float32) bool { return math.Abs(float64(a-b)) < 1e-5 }

func TestAnyNumberOfRanksLearnsWhatOneProcessDoes(t *testing.T) {
	const steps = 40
	want := newNetwork()
	losses := trainSerially(want, steps)
	if losses[steps-1] > losses[0]/5 {
		t.Fatalf("the loss has only gone from %v to %v", losses[0], losses[steps-1])
	}
	for _, n := range []int{1, 2, 7} {
		rankstest.Run(t, n, nil, func(ctx context.Context, c *ranks.Comm) error {
			net := newNetwork()
			loss, err := train(ctx, c, net, steps)
			if err != nil {
				return err
			}
			if !near(loss, losses[steps-1]) || !slices.EqualFunc(net.allWeights(), want.allWeights(), near) {
				return fmt.Errorf("the weights, or the loss of %v, are not those of one process, whose loss is %v", loss, losses[steps-1])
			}
			first := net.allWeights()
			if err = collectives.Broadcast(ctx, c, first, 0); err == nil && !slices.Equal(first, net.allWeights()) {
				return fmt.Errorf("rank %d's weights are not the very same as rank 0's", c.Rank())
			}
			return err
		})
	}
}
