package engine

import (
	"context"
	"errors"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/engine/internal/format/gguf/gguftest"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
	"github.com/goclust/goclust/engine/internal/weights/transfer"
	"github.com/goclust/goclust/ranks"
	"github.com/goclust/goclust/ranks/rankstest"
)

func TestPrefixReuseTellsImagesApart(t *testing.T) {
	s := newSeeing(t, "qwen35", false)
	const prompt = "once upon a time there was a little world in @ and it is"
	onRanks(t, 1, s.path, Options{MMProj: s.mmproj, Threads: 1, Draft: "none"}, func(ctx context.Context, m *Model) error {
		var first answer
		for i, c := range []struct {
			name, prompt, salt string
			seed               uint64
			runs               int
			reuses, same       bool // the image's tokens; the first answer
		}{
			{"at first", prompt, "", 1, 1, false, true},
			{"again", prompt, "", 1, 1, true, true},
			{"another image of that size", prompt, "", 2, 2, false, false},
			{"after other words", "hello " + prompt, "", 1, 2, false, false},
			{"for another user", prompt, "b", 1, 3, false, true},
			{"once its vectors are forgotten", prompt, "b", 1, 3, true, true},
		} {
			r := ask(m, c.prompt, c.seed)
			r.CacheSalt, r.MaxTokens = c.salt, 2
			if strings.Contains(c.name, "forgotten") {
				m.seer.makeWay()
			}
			got, err := answerTo(ctx, m, r, nil)
			if err != nil {
				return err
			}
			if i == 0 {
				first = got
			}
			if m.seer.runs != c.runs || got.reused > slices.Index(r.Tokens, m.seer.token) != c.reuses || got.same(first) != c.same {
				t.Errorf("%s: the tower has run %d times, and the answer is %v; the first was %v", c.name, m.seer.runs, got, first)
			}
		}
		return nil
	})
}

func TestImagesMustMatchTheirTokens(t *testing.T) {
	s := newSeeing(t, "qwen35", false)
	onRanks(t, 1, s.path, Options{MMProj: s.mmproj, Threads: 1}, func(ctx context.Context, m *Model) error {
		one, two, small := ask(m, "a @", 1), ask(m, "a @ and @", 1, 2), ask(m, "a @", 100)
		for want, r := range map[string]Request{
			"lacks the tokens of image 2": {Tokens: one.Tokens, Images: two.Images},
			"lacks the tokens of image 1": {Tokens: small.Tokens, Images: one.Images},
			"more of the token":           {Tokens: two.Tokens, Images: one.Images},
			"image 1: ":                   {Tokens: one.Tokens, Images: []Image{{Data: []byte("no picture")}}},
			"200 times as long":           {Tokens: one.Tokens, Images: []Image{{Data: modelstest.Picture(1, 201, 0)}}},
			"cannot be read":              {Tokens: one.Tokens, Images: []Image{{Data: one.Images[0].Data[:200]}}},
		} {
			if _, err := collect(ctx, m, r); !errors.Is(err, ErrImage) || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
		}
		if err := os.WriteFile(s.mmproj, modelstest.Tower("gemma4").Bytes(), 0o600); err != nil {
			return err
		}
		if _, err := collect(ctx, m, one); !errors.Is(err, transfer.ErrChanged) {
			t.Errorf("with the tower's file overwritten: %v", err)
		}
		_, err := collect(ctx, m, Request{Prompt: "hello", MaxTokens: 1})
		return err
	})
}

func TestATowerThatIsNamedMustServe(t *testing.T) {
	s := newSeeing(t, "qwen35", false)
	deep := modelstest.Tower("qwen35")
	deep.Tensors = append(deep.Tensors, deep.Tensors[0])
	deep.Tensors[len(deep.Tensors)-1].Name = "v.deepstack.0.fc1.weight"
	for mmproj, want := range map[string]string{
		gguftest.Write(t, modelstest.Tower("gemma4")): "another model's",
		gguftest.Write(t, deep):                       `has a tensor "v.deepstack`,
		smallModel(t):                                 "no vision tower in it",
		"absent.gguf":                                 "absent.gguf",
	} {
		rankstest.Run(t, 1, nil, func(ctx context.Context, c *ranks.Comm) error {
			if _, err := Load(ctx, c, s.path, &Options{MMProj: mmproj}); err == nil || !strings.Contains(err.Error(), want) {
				t.Errorf("got %v, want %q", err, want)
			}
			return nil
		})
	}
}
