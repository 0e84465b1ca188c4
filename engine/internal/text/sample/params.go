package sample

import (
	"fmt"
	"math"
)

const defaultRepeatWindow = 64

// Params says how to sample. The zero value of each field turns it off.
type Params struct {
	Temperature   float32 // 0 is greedy, with the lowest id on ties
	TopP          float32 // keep the fewest tokens that hold this much probability
	MinP          float32 // keep tokens at least this likely, relative to the best
	RepeatPenalty float32 // above 1 discourages the tokens in the window
	TopK          int     // keep this many tokens
	RepeatWindow  int     // how many recent tokens the penalty sees; 0 means 64
	Seed          uint64  // 0 means a fresh random seed

	// These are taken from the logit of each token already generated: the first
	// once, and the second for each time.
	PresencePenalty, FrequencyPenalty float32

	Bias map[int32]float32 // added to the logits of these tokens
}

func (p Params) check() error {
	within := func(v, most float32) bool { return v >= 0 && v <= most } // false for NaN
	finite := func(v float32) bool { return within(max(v, -v), math.MaxFloat32) }
	for id, bias := range p.Bias {
		if !finite(bias) {
			return fmt.Errorf("the bias of token %d is %v; use a finite number, such as -100 to ban it", id, bias)
		}
	}
	switch {
	case !finite(p.PresencePenalty), !finite(p.FrequencyPenalty):
		return fmt.Errorf("the presence and frequency penalties are %v and %v; use finite numbers, or 0 for none", p.PresencePenalty, p.FrequencyPenalty)
	case !within(p.Temperature, math.MaxFloat32):
		return fmt.Errorf("temperature is %v; use 0 for greedy, or a finite positive number", p.Temperature)
	case !within(p.TopP, 1):
		return fmt.Errorf("top-p is %v; use a number from 0 to 1, where either end turns it off", p.TopP)
	case !within(p.MinP, 1):
		return fmt.Errorf("min-p is %v; use a number from 0 (off) to 1", p.MinP)
	case !within(p.RepeatPenalty, math.MaxFloat32):
		return fmt.Errorf("repeat penalty is %v; use a finite positive number such as 1.1, or 1 for none", p.RepeatPenalty)
	case p.TopK < 0:
		return fmt.Errorf("top-k is %d; use a count of tokens, or 0 for all", p.TopK)
	case p.RepeatWindow < 0:
		return fmt.Errorf("repeat window is %d; use a count of tokens, or 0 for %d", p.RepeatWindow, defaultRepeatWindow)
	}
	return nil
}
