package schedule

import "github.com/goclust/goclust/engine/internal/schedule/batch"

// Show tells it of the images in its prompt, before it is given that. Whenever one must be
// computed, After calls see for its vectors. The steps of other texts go on meanwhile.
func (p *Predictor) Show(images []batch.Image, see func(image int) ([]float32, error)) {
	p.see = see
	p.scheduler.update(nil, func() { p.sequence.entry.Images = images })
}

// supply gives the sequence the image that it waits for, if any.
func (p *Predictor) supply() error {
	if p.see == nil {
		return nil
	}
	sc, s := p.scheduler, p.sequence
	sc.mu.Lock()
	image, lacks := s.entry.Lacks()
	sc.mu.Unlock()
	if !lacks {
		return nil
	}
	vectors, err := p.see(image)
	if err == nil {
		sc.update(nil, func() { s.entry.Supply(image, vectors) })
	}
	return err
}
