//go:build amd64 || arm64

package kernel

import (
	"sync"

	"github.com/goclust/goclust/engine/internal/backend/cpu/panel"
	"github.com/goclust/goclust/engine/internal/backend/dtype"
)

// lazyBook returns a function that builds a type's codebook when it is first used.
func lazyBook(t dtype.Type, build func(*panel.Coding) []byte) func() *byte {
	return sync.OnceValue(func() *byte {
		if c := panel.Of(t).Coding; c.Book != nil {
			return &build(c)[0]
		}
		return nil
	})
}

// wordBook has a word for each index, with the first four digits in its low
// nibbles and any others in its high ones.
func wordBook(c *panel.Coding) []byte {
	words := make([]byte, 4*256<<c.HighBits)
	for index := range len(words) / 4 {
		for j, digit := range c.Book.Digits(index % c.Book.Len()) {
			if index >= c.Book.Len() {
				digit = 15 - digit
			}
			words[4*index+j%4] |= digit << (j / 4 * 4)
		}
	}
	return words
}
