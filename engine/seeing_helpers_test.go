package engine

import (
	"context"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/schedule"
)

func mustRead(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

// spellImages returns the tokens of a prompt that has a placeholder for each image.
func spellImages(m *Model, prompt string, images []Image) ([]int32, error) {
	tokenizer := m.Tokenizer()
	if tokenizer.sight == nil {
		return nil, tokenizer.blind
	}
	parts := strings.Split(prompt, tokenizer.sight.Placeholder())
	for i, image := range images {
		spelling, err := tokenizer.spell(image)
		if err != nil {
			return nil, err
		}
		parts[i] += spelling
	}
	return tokenizer.Encode(strings.Join(parts, ""), &EncodeOptions{NoBOS: true}), nil
}

// lastLogits returns those after each of a request's last n tokens, as if it had generated them.
func lastLogits(ctx context.Context, m *Model, r Request, n int) (rows [][]float64, _ error) {
	images, see, err := m.showImages(ctx, &r, r.Tokens)
	if err != nil {
		return nil, err
	}
	p := m.scheduler.NewPredictor(ctx, 0, r.CacheSalt, schedule.Speculation{})
	defer p.End()
	p.Show(images, see)
	for end := len(r.Tokens) - n + 1; end <= len(r.Tokens); end++ {
		row, err := p.After(r.Tokens[:end])
		if err != nil {
			return nil, err
		}
		rows = append(rows, widened(row))
	}
	return rows, nil
}

func compareRows(got, want [][]float64, tolerance float64) error {
	for i, row := range got {
		if off := distance(row, want[i]); !(off <= tolerance) {
			return fmt.Errorf("row %d of the logits is off by %.2g of their spread, over %g", i, off, tolerance)
		}
	}
	return nil
}
