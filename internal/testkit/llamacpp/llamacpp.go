// Package llamacpp runs llama.cpp's programs for the tests that compare with it.
package llamacpp

import (
	"fmt"
	"os/exec"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// Perplexity returns llama-perplexity's result.
func Perplexity(t testing.TB, args ...string) (value float64) {
	t.Helper()
	program := need.Program(t, "llama-perplexity")
	// It can exit before its logging thread has written the last lines.
	for attempt := 1; ; attempt++ {
		out, err := exec.CommandContext(t.Context(), program, append(args, "--no-warmup")...).CombinedOutput()
		_, estimate, _ := strings.Cut(string(out), "Final estimate: PPL =")
		if _, missing := fmt.Sscan(estimate, &value); missing == nil && err == nil {
			return value
		}
		if err != nil || attempt == 20 {
			t.Fatalf("llama-perplexity gave no result: %v: %s", err, out[max(0, len(out)-2000):])
		}
	}
}
