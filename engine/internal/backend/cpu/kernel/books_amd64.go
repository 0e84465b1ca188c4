package kernel

import "github.com/goclust/goclust/engine/internal/backend/cpu/panel"

// planeBook is in pages of 128 vectors, as many as one permute can choose from.
// A page has a byte for the first half of each vector, and then one for the second.
func planeBook(c *panel.Coding) []byte {
	planes, half := make([]byte, 2*c.Book.Len()), c.Book.Width/2
	for index := range c.Book.Len() {
		for j, digit := range c.Book.Digits(index) {
			planes[index/128*256+j/half*128+index%128] |= digit << (j % half * 8 / half)
		}
	}
	return planes
}
