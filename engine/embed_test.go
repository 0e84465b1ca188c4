package engine

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
)

// A corpus is some inputs, and the vectors that each has by itself on one rank.
type corpus struct {
	path   string
	tokens [][]int32
	want   [][]float32
}

func newCorpus(t *testing.T, path string, texts int) corpus {
	c, rng := corpus{path: path}, rand.New(rand.NewPCG(1, 1))
	onRanks(t, 1, path, Options{Threads: 1, Split: "auto"}, func(ctx context.Context, m *Model) error {
		for range texts {
			text := extendText(rng, nil, 1+rng.IntN(60))
			got, err := m.Embed(ctx, EmbedRequest{Tokens: [][]int32{text}})
			if err != nil {
				return err
			}
			c.tokens, c.want = append(c.tokens, text), append(c.want, got.Vectors[0])
		}
		return nil
	})
	return c
}

// check embeds the texts so many times over in one call, and wants the same bits.
func (c corpus) check(ctx context.Context, m *Model, times int) error {
	got, err := m.Embed(ctx, EmbedRequest{Tokens: slices.Repeat(c.tokens, times)})
	if err == nil && !reflect.DeepEqual(got.Vectors, slices.Repeat(c.want, times)) {
		err = fmt.Errorf("under the split %s, the vectors differ from those of each text alone", m.Placement().Split)
	}
	return err
}

func TestVectorsDependOnNoMatesOrRank(t *testing.T) {
	c := newCorpus(t, modelstest.WriteEncoder(t, "bert", nil), 16)
	onRanks(t, 3, c.path, Options{Threads: 2}, func(ctx context.Context, m *Model) error {
		var users errgroup.Group
		for times := range 3 {
			users.Go(func() error { return c.check(ctx, m, 1+times) })
		}
		if err := users.Wait(); err != nil {
			return err
		}
		if p := m.Placement(); p.Split != "copy" || !slices.ContainsFunc(m.Stats(ctx).Ranks[1:], func(r RankStats) bool { return r.Compute > 0 }) {
			return fmt.Errorf("no other rank has computed, under %+v", p)
		}
		return nil
	})
}

func TestEncoderFollowsASplit(t *testing.T) {
	c := newCorpus(t, modelstest.WriteEncoder(t, "qwen3", nil), 4)
	onRanks(t, 2, c.path, Options{Threads: 1, Split: "pipeline"}, c.checkClose)
}

// checkClose is for a split, whose attention sums in another order than a copy's.
func (c corpus) checkClose(ctx context.Context, m *Model) error {
	got, err := m.Embed(ctx, EmbedRequest{Tokens: c.tokens})
	for i, vector := range got.Vectors {
		if d := distance(vector, widened(c.want[i])); !(d < 1e-4) {
			return fmt.Errorf("under the split %s, text %d is off by %g", m.Placement().Split, i, d)
		}
	}
	return err
}

func wantFault(err error, field string, index int, words string) error {
	if fault, ok := errors.AsType[*InputError](err); !ok || fault.Field != field || fault.Index != index || !strings.Contains(err.Error(), words) {
		return fmt.Errorf("got %v, want a fault in %s[%d] with %q", err, field, index, words) //nolint:errorlint // it may be nil
	}
	return nil
}

func TestEmbedRequests(t *testing.T) {
	path := modelstest.WriteEncoder(t, "bert", map[string]string{"sentence_bert_config.json": `{"max_seq_length": 20, "do_lower_case": true}`})
	onRanks(t, 1, path, Options{Threads: 1, Context: 8192}, func(ctx context.Context, m *Model) error {
		embed := func(r EmbedRequest) []float32 {
			got, err := m.Embed(ctx, r)
			if err != nil {
				t.Fatal(err)
			}
			return got.Vectors[0]
		}
		one, endless := []string{"7"}, strings.Repeat("7", 1<<17)
		own := len(m.Encode("7")) - 1
		for what, pair := range map[string][2]EmbedRequest{
			"a prompt":   {{Texts: one, Prompt: "query"}, {Texts: []string{"ASKED: 7"}}},
			"tokens":     {{Texts: one}, {Tokens: [][]int32{m.Encode("7")}}},
			"truncation": {{Texts: []string{endless}, Truncate: true}, {Texts: []string{endless[:20-own]}}},
		} {
			if !slices.Equal(embed(pair[0]), embed(pair[1])) {
				t.Errorf("%s: the vectors differ", what)
			}
		}
		whole, short := embed(EmbedRequest{Texts: one}), embed(EmbedRequest{Texts: one, Dimensions: 5, Normalize: true})
		if len(short) != 5 || math.Abs(float64(short[4])-float64(whole[4])/length(whole[:5])) > 1e-6 {
			t.Errorf("five dimensions of %v are %v", whole, short)
		}
		fault := func(r EmbedRequest, field string, index int, words string) error {
			_, err := m.Embed(ctx, r)
			return wantFault(err, field, index, words)
		}
		if _, err := m.Embed(ctx, EmbedRequest{Texts: []string{endless}}); !errors.Is(err, ErrPromptTooLong) {
			t.Errorf("an endless text: %v", err)
		}
		return errors.Join(
			fault(EmbedRequest{Texts: []string{"7", endless[:21-own]}}, "Texts", 1, "has 21 tokens, but the model takes 20"),
			fault(EmbedRequest{Texts: make([]string, MaxInputs+1)}, "Texts", -1, "in parts"),
			fault(EmbedRequest{Tokens: [][]int32{{1}, {331}}}, "Tokens", 1, "not among"),
			fault(EmbedRequest{Tokens: [][]int32{{}}}, "Tokens", 0, "no tokens"),
			fault(EmbedRequest{Texts: one, Prompt: "passage"}, "Prompt", -1, "use query"),
			fault(EmbedRequest{Texts: one, Dimensions: 49}, "Dimensions", -1, "has 48"),
		)
	})
}

func TestEachKindRefusesTheOthersCalls(t *testing.T) {
	inGroup(t, 1, Options{Threads: 1}, func(ctx context.Context, g *Group) error {
		for kind, path := range map[Kind]string{
			Generation: checkpointtest.WriteGGUF(t, checkpointtest.Spec{}),
			Embedding:  modelstest.WriteEncoder(t, "qwen3", nil),
			Reranking:  modelstest.WriteEncoder(t, "ranker", nil),
		} {
			m, err := g.Load(ctx, path, nil)
			if err != nil {
				return err
			}
			outcomes := map[Kind]error{}
			_, outcomes[Embedding] = m.Embed(ctx, EmbedRequest{Texts: []string{"a"}})
			_, outcomes[Reranking] = m.Rerank(ctx, RerankRequest{Query: "a", Documents: []string{strings.Repeat("b", 99)}, Truncate: true})
			for _, err := range m.Generate(ctx, Request{Prompt: "a", MaxTokens: 1}) {
				outcomes[Generation] = err
			}
			for call, err := range outcomes {
				if m.Describe().Kind != kind || call == kind && err != nil || call != kind && !errors.Is(err, ErrWrongKind) {
					t.Errorf("%s by a model for %s: %v", call, m.Describe().Kind, err)
				}
			}
		}
		return nil
	})
}

func TestPairsAreCutLongestFirst(t *testing.T) {
	for _, c := range [][4]int{{3, 4, 7, 3}, {2, 20, 10, 2}, {20, 2, 10, 8}, {20, 30, 11, 5}, {30, 20, 11, 6}, {9, 9, 11, 5}} {
		if got := keptOfFirst(c[0], c[1], c[2]); got != c[3] {
			t.Errorf("of %d and %d in %d tokens, the first keeps %d, want %d", c[0], c[1], c[2], got, c[3])
		}
	}
}
