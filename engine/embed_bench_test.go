package engine

import (
	"flag"
	"math/rand/v2"
	"testing"

	"github.com/goclust/goclust/ranks"
)

var (
	encoderModel = flag.String("encoder", "", "the embedding model of BenchmarkEmbed")
	encoderQuant = flag.String("encoder-quant", "", "its Options.Quant")
)

func BenchmarkEmbed(b *testing.B) {
	if *encoderModel == "" {
		b.Skip("name a model with -encoder")
	}
	c, err := ranks.Join(b.Context(), nil)
	if err != nil {
		b.Fatal(err)
	}
	defer c.Close(b.Context())
	m, err := Load(b.Context(), c, *encoderModel, &Options{Threads: 1, Quant: *encoderQuant})
	if err != nil {
		b.Fatal(err)
	}
	defer m.Close(b.Context())
	for name, length := range map[string]int{"sentences": 24, "passages": 160} {
		var r EmbedRequest
		for range 2048 / length {
			r.Tokens = append(r.Tokens, randomTokens(length/2+rand.IntN(length)))
		}
		b.Run(name, func(b *testing.B) {
			tokens := 0
			for b.Loop() {
				got, err := m.Embed(b.Context(), r)
				if err != nil {
					b.Fatal(err)
				}
				tokens += got.Tokens
			}
			b.ReportMetric(float64(tokens)/b.Elapsed().Seconds(), "tokens/s")
		})
	}
}
