package latent

import (
	"math"

	"github.com/goclust/goclust/engine/internal/backend/offheap"
)

var plainKernels = Kernels{
	Name: "Go", lanes: 1,
	scoreFloats: plainScore(dotFloats, groupQueries), scoreFewFloats: plainScore(dotFloats, groupQueries/2),
	scorePairs: plainScore(dotPairs, groupQueries), scoreFewPairs: plainScore(dotPairs, groupQueries/2),
	weighFloats: weighFloats, weighPairs: weighPairs,
	mixFloats: plainMix(dotFloats, false), mixPairs: plainMix(dotPairs, true),
	pairRows: pairRows, widen: widen,
}

// A dot multiplies n words of a by as many of b. They are so many words apart.
type dot func(a []float32, aStep int, b []float32, bStep, n int) float32

func dotFloats(a []float32, aStep int, b []float32, bStep, n int) (sum float32) {
	for i := range n {
		sum += a[i*aStep] * b[i*bStep]
	}
	return sum
}

func dotPairs(a []float32, aStep int, b []float32, bStep, n int) float32 {
	x, y := offheap.As[int32](a), offheap.As[int32](b)
	var sum int32
	for i := range n {
		p, q := x[i*aStep], y[i*bStep]
		sum += int32(int16(p))*int32(int16(q)) + (p>>16)*(q>>16)
	}
	return float32(sum)
}

// plainScore sets the scores of scoredRows keys for the first n queries of a group. The
// queries are by word and the scores by key. Each of the two parts has its own scales.
func plainScore(multiply dot, n int) scorer {
	return func(scores, keys, queries, keyScales, queryScales, _ []float32, keyStride, sharedWords, keyOnlyWords, _ int) {
		for r := range scoredRows {
			key := keys[r*keyStride/4:]
			for q := range n {
				score := multiply(key, 1, queries[q:], groupQueries, sharedWords) * keyScales[r] * queryScales[q]
				if keyOnlyWords > 0 {
					rest := multiply(key[sharedWords:], 1, queries[sharedWords*groupQueries+q:], groupQueries, keyOnlyWords)
					score += rest * keyScales[ChunkRows+r] * queryScales[groupQueries+q]
				}
				scores[r*groupQueries+q] = score
			}
		}
	}
}

// weighFloats turns scores into weights, and brings the running numbers up to date.
func weighFloats(scores, _, running []float32, rows int) {
	exp := func(x float32) float32 { return float32(math.Exp(float64(x))) }
	largest := running[largestRow]
	for r := range rows {
		largest = max(largest, scores[r*groupQueries])
	}
	running[keepRow], running[largestRow] = exp(running[largestRow]-largest), largest
	running[totalRow] *= running[keepRow]
	for r := range rows {
		scores[r*groupQueries] = exp(scores[r*groupQueries] - largest)
		running[totalRow] += scores[r*groupQueries]
	}
}

// weighPairs also multiplies the weights by the values' scales, and rounds those of two rows into one.
func weighPairs(scores, valueScales, running []float32, rows int) {
	weighFloats(scores, nil, running, rows)
	var sum, heaviest float32
	for r := range rows {
		scores[r*groupQueries] *= valueScales[r]
		sum, heaviest = sum+scores[r*groupQueries], max(heaviest, scores[r*groupQueries])
	}
	running[gainRow] = max(sum/largestSum, heaviest/largestInt, 1e-30)
	factor := 1 / running[gainRow]
	for r := 0; r < rows; r += 2 {
		offheap.As[int32](scores)[r/2*groupQueries] = pair(scores[r*groupQueries], scores[(r+1)*groupQueries], factor)
	}
}

// plainMix shrinks a strip of each query's sum, and adds so many steps of values under their weights.
func plainMix(multiply dot, rounded bool) mixer {
	return func(sums, weights, values, running, _ []float32, sumStride, valueStride, steps, queries, _ int) {
		for q := range queries {
			for d, before := range sums[q*sumStride/4:][:stripDims] {
				term := multiply(weights[q:], groupQueries, values[d:], valueStride/4, steps)
				if rounded {
					term *= running[gainRow+q]
				}
				sums[q*sumStride/4+d] = before*running[keepRow+q] + term
			}
		}
	}
}

// pairRows puts in each word a number of one row and the same of the next, for a strip.
func pairRows(dst, rows []float32, stride, pairs int) {
	to, from := offheap.As[uint16](dst), offheap.As[uint16](rows)
	for r := range 2 * pairs {
		for d, number := range from[r*stride/2:][:stripDims] {
			to[2*(r/2*stripDims+d)+r%2] = number
		}
	}
}

// widen multiplies each block of bytes by its 16-bit integer.
func widen(dst, quants, multipliers []float32, blocks int) {
	to, factors := offheap.As[uint16](dst), offheap.As[uint16](multipliers)
	for i, q := range offheap.As[byte](quants)[:blocks*blockSize] {
		to[i] = uint16(int8(q)) * factors[i/blockSize]
	}
}
