// Package viewtest makes random Views for tests, each beside the plain list of the
// elements that it should have.
package viewtest

import (
	"fmt"
	"math/rand/v2"

	"github.com/goclust/goclust/ranks"
)

// Shape is a way to choose elements of an array. It names none twice.
type Shape struct {
	Name    string
	Array   int   // the array's length
	Indices []int // of the chosen elements
	Of      func(array ranks.View) ranks.View
}

// Random returns a Shape of count elements.
func Random(random *rand.Rand, count int) Shape {
	length := 1 + random.IntN(1<<random.IntN(8))
	rows, stride, first := count/length+2, length+1+random.IntN(3), random.IntN(length)
	var s Shape
	switch random.IntN(5) {
	case 0:
		s = Shape{Name: "a run", Array: first + count, Of: func(v ranks.View) ranks.View { return v }}
		s.add(0, s.Array)
	case 1:
		s = Shape{Name: fmt.Sprintf("Strided(%d, %d, %d)", rows, length, stride), Array: rows * stride}
		s.Of = func(v ranks.View) ranks.View { return v.Strided(rows, length, stride) }
		for row := range rows {
			s.add(row*stride, length)
		}
	case 2:
		indices := random.Perm(2 * (first + count))[:first+count]
		s = Shape{"Indexed", 2 * len(indices), indices, func(v ranks.View) ranks.View { return v.Indexed(indices) }}
	case 3:
		s = randomBlocks(random, first+count, length)
	default:
		s = randomPatch(random, rows, length)
	}
	if random.IntN(2) == 0 {
		first = 0
	}
	whole := s.Of
	s.Name, s.Indices = fmt.Sprintf("%s[%d:%d]", s.Name, first, first+count), s.Indices[first:first+count]
	s.Of = func(v ranks.View) ranks.View { return whole(v).Slice(first, first+count) }
	return s
}

func (s *Shape) add(start, length int) {
	for i := range length {
		s.Indices = append(s.Indices, start+i)
	}
}

func randomBlocks(random *rand.Rand, least, usual int) Shape {
	s := Shape{Name: fmt.Sprintf("Blocks of about %d", usual)}
	var offsets, lengths []int
	for len(s.Indices) < least {
		offset, length := s.Array+random.IntN(3), random.IntN(2*usual+1)
		offsets, lengths, s.Array = append(offsets, offset), append(lengths, length), offset+length
		s.add(offset, length)
	}
	s.Of = func(v ranks.View) ranks.View { return v.Blocks(offsets, lengths) }
	return s
}

func randomPatch(random *rand.Rand, leastRows, length int) Shape {
	height := 1 + random.IntN(9)
	size := []int{leastRows/height + 1, height, length}
	shape, start := []int{size[0] + 1, height + 1, length + 1}, []int{1, random.IntN(2), random.IntN(2)}
	s := Shape{Name: fmt.Sprint("Patch", shape, start, size), Array: shape[0] * shape[1] * shape[2]}
	s.Of = func(v ranks.View) ranks.View { return v.Patch(shape, start, size) }
	for row := range size[0] * height {
		s.add(((start[0]+row/height)*shape[1]+start[1]+row%height)*shape[2]+start[2], length)
	}
	return s
}

// Gather returns the elements of array that s chooses.
func Gather[T any](s Shape, array []T) []T {
	values := make([]T, len(s.Indices))
	for i, index := range s.Indices {
		values[i] = array[index]
	}
	return values
}

// Scatter makes values the first elements of array that s chooses.
func Scatter[T any](s Shape, array, values []T) {
	for i, value := range values {
		array[s.Indices[i]] = value
	}
}
