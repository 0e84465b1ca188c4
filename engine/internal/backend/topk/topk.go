// Package topk finds the best of many scores in linear time.
package topk

import "math"

// A Chooser keeps its room to work in from call to call. The zero value is ready for use.
type Chooser struct {
	keys   []uint32
	chosen []int32
}

// Best returns the places of the k highest scores in rising order, until the next call.
// Among equals it takes the first.
func (c *Chooser) Best(scores []float32, k int) []int32 {
	c.chosen = c.chosen[:0]
	if k <= 0 || len(scores) == 0 {
		return c.chosen
	}
	lowest, ties := c.lowestOfBest(scores, min(k, len(scores)))
	for i, score := range scores {
		switch key := keyOf(score); {
		case key > lowest:
		case key == lowest && ties > 0:
			ties--
		default:
			continue
		}
		c.chosen = append(c.chosen, int32(i))
	}
	return c.chosen
}

// keyOf has the order of the scores, in which the two zeros are equal.
func keyOf(score float32) uint32 {
	if score == 0 {
		return 1 << 31
	}
	bits := math.Float32bits(score)
	return bits ^ (uint32(int32(bits)>>31) | 1<<31)
}

// lowestOfBest finds the kth highest key a byte at a time. It also returns how many of the k have that key.
func (c *Chooser) lowestOfBest(scores []float32, k int) (lowest uint32, ties int) {
	c.keys = c.keys[:0]
	for _, score := range scores {
		c.keys = append(c.keys, keyOf(score))
	}
	keys := c.keys
	for shift := 24; shift >= 0; shift -= 8 {
		var counts [256]int32
		for _, key := range keys {
			counts[byte(key>>shift)]++
		}
		digit := byte(255)
		for ; int(counts[digit]) < k; digit-- {
			k -= int(counts[digit])
		}
		left := keys[:0]
		for _, key := range keys {
			if byte(key>>shift) == digit {
				left = append(left, key)
			}
		}
		keys = left
	}
	return keys[0], k
}
