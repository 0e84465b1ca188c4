package batch

import "github.com/goclust/goclust/engine/internal/nn"

// preceding returns the tokens before the first that is not cached.
func (s *Sequence[T]) preceding() (p nn.Preceding) {
	for i := range p {
		switch at := s.cached - 1 - i; {
		case at < 0:
			p[i] = -1
		case s.tokens[at] < 0 && len(s.Images) > 0:
			p[i] = s.Images[0].Filler // which a model's images have in common
		default:
			p[i] = s.tokens[at]
		}
	}
	return p
}
