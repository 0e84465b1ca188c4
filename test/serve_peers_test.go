//go:build peers

package test

import (
	"os/exec"
	"path/filepath"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

func serveSmolLM2(t *testing.T, flags ...string) *served {
	return serveOn(t, 2, append(flags, "-m", "hf:HuggingFaceTB/SmolLM2-135M-Instruct", "--quant", "q8_0", "--api-key", apiKey)...)
}

func TestOfficialClients(t *testing.T) {
	python, program := need.Python(t, "openai", "prometheus_client"), filepath.Join(t.TempDir(), "client")
	// The library is large, and optimising it would take most of this test's time.
	outside(t, "go", "build", "-C", "testdata/openai_go", "-gcflags=github.com/openai/...=-N -l", "-o", program)
	// SmolLM2's own template has no tools. This one has its markers.
	s := serveSmolLM2(t, "--chat-template", "../cmd/goclust/internal/server/testdata/tools.jinja")
	for _, client := range [][]string{{python, "testdata/openai_client.py"}, {program}} {
		if out, err := exec.CommandContext(untilHung(t), client[0], append(client[1:], s.url, apiKey)...).CombinedOutput(); err != nil {
			t.Errorf("%v: %s", err, out)
		}
	}
	s.stop()
}

// The model has its own template here, which shows no tools. It is not quantised, so
// that its answers do not depend on the processor.
func TestMakersClientsChatCallAndFollowSchemas(t *testing.T) {
	python := need.Python(t, "openai", "anthropic", "ollama")
	s := serveOn(t, 2, "-m", "hf:HuggingFaceTB/SmolLM2-135M-Instruct", "--api-key", apiKey, "--temp", "0")
	outside(t, python, "testdata/makers_clients.py", s.url, apiKey)
	s.stop()
}

func TestPageInChromiumWithALaterKey(t *testing.T) {
	b, s := openBrowser(t), serveOn(t, 1, "-m", tinyModel(t), "--api-key", apiKey, "--api-key", "guest")
	b.call("Page.navigate", members{"url": s.url})
	b.await(`$("#key").checkVisibility()`)
	b.enter("#key", "guest")
	b.await(`$("#state").textContent == "ok" && $("#model").textContent && !$("#cluster").checkVisibility()`)
	b.eval(`$("#key").value = "` + apiKey + `"`)
	b.await(`$("#state").textContent == "ok" && $("#cluster").checkVisibility() && $("#ranks").rows.length == 1`)
	s.stop()
}

func TestOfficialClientsAreToldOfLargeBodies(t *testing.T) {
	python, s := need.Python(t, "openai"), serveOn(t, 1, "-m", tinyModel(t), "--api-key", apiKey)
	outside(t, python, "testdata/large_body_client.py", s.url, apiKey)
	s.stop()
}
