package engine

import (
	"context"
	"errors"
	"runtime"
	"slices"
	"strings"
	"testing"
)

func TestHugePromptIsRefusedUnread(t *testing.T) {
	huge := strings.Repeat("Once upon a time. ", 1<<20)
	onRanks(t, 1, longModel(t, 0), Options{}, func(ctx context.Context, m *Model) error {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := collect(ctx, m, Request{Prompt: huge})
		runtime.ReadMemStats(&after)
		if took := after.TotalAlloc - before.TotalAlloc; !errors.Is(err, ErrPromptTooLong) || took > uint64(len(huge)) {
			t.Errorf("%d bytes give %v, after allocating %d", len(huge), err, took)
		}
		return nil
	})
}

func TestEncodeWithinRefusesOnlyWhatDoesNotFit(t *testing.T) {
	vocab, err := OpenTokenizer(t.Context(), longModel(t, 0), nil)
	if err != nil {
		t.Fatal(err)
	}
	template, err := vocab.Template("{{ messages[-1].content }}")
	if err != nil {
		t.Fatal(err)
	}
	for _, text := range []string{"Once upon a time", strings.Repeat("é the", countedBytes/4)} {
		// The template forgets the first turn.
		chat := &Chat{Messages: []Message{{Role: "user", Content: strings.Repeat(text, 50)}, {Role: "assistant", Content: "a"}, {Role: "user", Content: text}}}
		want := vocab.Encode(text, nil)
		for _, encode := range []func(int) ([]int32, error){
			func(context int) ([]int32, error) { return vocab.EncodeWithin(text, context) },
			func(context int) ([]int32, error) { return template.EncodeWithin(chat, context) },
		} {
			if got, err := encode(len(want)); !slices.Equal(got, want) {
				t.Errorf("got %d tokens of %d: %v", len(got), len(want), err)
			}
			for _, context := range []int{len(want) - 1, 1} {
				if _, err := encode(context); !errors.Is(err, ErrPromptTooLong) {
					t.Errorf("%d tokens in a context of %d: %v", len(want), context, err)
				}
			}
		}
	}
}
