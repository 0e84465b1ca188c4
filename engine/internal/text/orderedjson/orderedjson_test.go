package orderedjson

import (
	"strings"
	"testing"
)

func TestLimits(t *testing.T) {
	list := func(values int) string { return "[" + strings.Repeat("0, ", values-2) + "0]" }
	nest := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for _, text := range []string{list(maxValues), nest(MaxDepth)} {
		if value, err := Parse([]byte(text)); err != nil || string(Append(nil, value)) != text {
			t.Errorf("%.20s… did not come back whole: %v", text, err)
		}
	}
	for want, text := range map[string]string{"shorten it": list(maxValues + 1), "flatten it": nest(MaxDepth + 1)} {
		if _, err := Parse([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
