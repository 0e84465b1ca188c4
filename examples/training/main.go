// Training fits a small neural network to a curve, with each rank taking its share of
// every batch. A layer's gradients are averaged in the background as soon as they are
// known, while the backward pass goes on to the layers before it.
//
//	go build -o training ./examples/training
//	goclust launch -n 4 ./training
package main

import (
	"context"
	"fmt"
	"math"
	"os"

	"github.com/goclust/goclust/collectives"
	"github.com/goclust/goclust/ranks"
)

const (
	steps        = 200
	batch        = 60 // samples in a step, over all ranks
	learningRate = 0.05
)

func main() {
	if err := run(context.Background()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(ctx context.Context) error {
	c, err := ranks.Join(ctx, nil)
	if err != nil {
		return err
	}
	if loss, err := train(ctx, c, newNetwork(), steps); err != nil {
		c.Revoke(err) // so that no other rank waits for this one
	} else if c.Rank() == 0 {
		fmt.Printf("after %d steps the loss is %.3f\n", steps, loss)
	}
	return c.Close(ctx) // after a failure, this returns it
}

// samples returns every stride'th of a step's inputs from first on, and what the network should answer.
func samples(step, first, stride int) (inputs, answers []float32) {
	for i := first; i < batch; i += stride {
		x := 2*math.Mod(float64(step*batch+i)*math.Phi, 1) - 1
		inputs, answers = append(inputs, float32(x)), append(answers, float32(math.Sin(3*x)))
	}
	return inputs, answers
}

// train returns the last step's loss. The network must start alike on all ranks, and stays so.
func train(ctx context.Context, c *ranks.Comm, net network, steps int) (float32, error) {
	loss, buckets := make([]float32, 1), make([]*ranks.Request, len(net))
	for step := range steps {
		inputs, answers := samples(step, c.Rank(), c.Size())
		// Shares may differ by a sample, so each is weighed against the average share.
		var slopes []float32
		loss[0], slopes = squaredError(net.forward(inputs), answers, float32(c.Size())/batch)
		for i := len(net) - 1; i >= 0; i-- {
			slopes = net[i].backward(slopes)
			buckets[i] = collectives.StartAllReduce(c, net[i].gradients, net[i].gradients, ranks.Mean)
		}
		for i := len(net) - 1; i >= 0; i-- {
			if _, err := buckets[i].Wait(ctx); err != nil {
				return 0, err
			}
			net[i].descend(learningRate)
		}
	}
	err := collectives.AllReduce(ctx, c, loss, loss, ranks.Mean)
	return loss[0], err
}
