package engine

import (
	"context"
	"math"
	"slices"
	"testing"
)

func TestLogprobsOfATextAreThoseOfItsGeneration(t *testing.T) {
	onRanks(t, 2, smallModel(t), Options{Split: "tensor", Parallel: 1}, func(ctx context.Context, m *Model) error {
		tokens, want := m.Encode("a"), [][]Logprob{}
		r := Request{Tokens: slices.Clone(tokens), MaxTokens: 40, IgnoreEnd: true, Temperature: 2, Seed: 1, Logprobs: true, TopLogprobs: 2}
		for token, err := range m.Generate(ctx, r) {
			if err != nil {
				return err
			}
			tokens, want = append(tokens, token.ID), append(want, token.Logprobs)
		}
		got, err := m.Logprobs(ctx, tokens, 2)
		if err != nil {
			return err
		}
		alike := func(a, b Logprob) bool { return math.Abs(float64(a.Value-b.Value)) < 1e-3 }
		for i, row := range got[len(r.Tokens):] {
			if !slices.EqualFunc(row, want[i], alike) || row[0].ID != want[i][0].ID {
				t.Errorf("token %d has %v, want %v", i, row, want[i])
			}
		}
		if len(got) != len(tokens) || len(got[0]) != 1 || got[0][0].ID != tokens[0] {
			t.Errorf("%d tokens have %d rows, the first %v", len(tokens), len(got), got[0])
		}
		return nil
	})
}

func TestTheLastTokenNamesItsStopString(t *testing.T) {
	onRanks(t, 1, smallModel(t), Options{}, func(ctx context.Context, m *Model) error {
		letter := m.Encode("x")
		r := Request{Prompt: "a", MaxTokens: 9, Stop: []string{"y", "xx"}, LogitBias: map[int32]float32{letter[len(letter)-1]: 100}}
		var last Token
		for token, err := range m.Generate(ctx, r) {
			if err != nil {
				return err
			}
			last = token
		}
		if last.Stop != "xx" || last.Finish != FinishStop {
			t.Errorf("got %+v", last)
		}
		return nil
	})
}
