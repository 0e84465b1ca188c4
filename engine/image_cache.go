package engine

import "slices"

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
