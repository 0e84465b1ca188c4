//go:build peers

package engine

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/engine/internal/format/checkpoint/checkpointtest"
	"github.com/goclust/goclust/engine/internal/models/modelstest"
	"github.com/goclust/goclust/internal/testkit/need"
)

// checkAgainstMTMD holds a GGUF pair to llama-server, on a picture that neither has to resample.
// It writes the marks around an image by itself.
func checkAgainstMTMD(t *testing.T, base string, width, height int) {
	model, mmproj, picture := base+".gguf", base+"-mmproj.gguf", modelstest.Picture(width, height, 0)
	call := serveWithLlamaCpp(t, "-m", model, "--mmproj", mmproj, "-c", "512", "-t", "1", "-np", "1", "-fa", "off", "-ctk", "f32", "-ctv", "f32", "--no-warmup")
	var props struct {
		Marker string `json:"media_marker"`
	}
	var reply struct {
		Tokens []struct {
			Top []struct {
				ID      int
				Logprob float64
			} `json:"top_logprobs"`
		} `json:"completion_probabilities"`
	}
	call("/props", nil, &props)
	call("/completion", map[string]any{
		"prompt":    map[string]any{"prompt_string": "Here" + props.Marker + "What?", "multimodal_data": [][]byte{picture}},
		"n_predict": 1, "n_probs": checkpointtest.Vocab, "temperature": 0, "grammar": `root ::= "a"`, // a lone byte would be held back
	}, &reply)
	if len(reply.Tokens) != 1 || len(reply.Tokens[0].Top) != checkpointtest.Vocab {
		t.Fatalf("llama-server has answered %v", reply)
	}
	want := make([]float64, checkpointtest.Vocab)
	for _, token := range reply.Tokens[0].Top {
		want[token.ID] = token.Logprob
	}
	onRanks(t, 1, model, Options{MMProj: mmproj}, func(ctx context.Context, m *Model) (err error) {
		marks := &m.seer.Marks
		marks.Open, marks.Close = marks.Before+strings.TrimSpace(marks.Open), strings.TrimSpace(marks.Close)+marks.After
		r := Request{Images: []Image{{Data: picture}}, MaxTokens: 1, Logprobs: true, TopLogprobs: len(want)}
		if r.Tokens, err = spellImages(m, "<s>Here"+marks.Placeholder+"What?", r.Images); err != nil {
			return err
		}
		got := make([]float64, len(want))
		for token, failure := range m.Generate(ctx, r) {
			err = failure
			for _, l := range token.Logprobs {
				got[l.ID] = float64(l.Value)
			}
		}
		// Its GELU is a table of 16-bit numbers.
		return errors.Join(err, compareRows([][]float64{got}, [][]float64{want}, 2e-3))
	})
}

// serveWithLlamaCpp starts llama-server for the rest of the test. A call with no request is a GET.
func serveWithLlamaCpp(t *testing.T, args ...string) (call func(path string, request, reply any)) {
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // a test's own folder is too long a path for a socket
	if err != nil {
		t.Fatal(err)
	}
	socket := filepath.Join(dir, "llama.sock")
	server := exec.CommandContext(t.Context(), need.Program(t, "llama-server"), append(args, "--host", socket)...)
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	ended := make(chan error)
	go func() {
		_ = server.Wait() // it is killed
		close(ended)
	}()
	t.Cleanup(func() {
		<-ended
		os.RemoveAll(dir)
	})
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}}
	try := func(path string, request, reply any) error {
		method, body := http.MethodGet, new(bytes.Buffer)
		if request != nil {
			method, _ = http.MethodPost, json.NewEncoder(body).Encode(request)
		}
		r, _ := http.NewRequestWithContext(t.Context(), method, "http://localhost"+path, body)
		response, err := client.Do(r)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		if response.StatusCode != http.StatusOK {
			return errors.New(response.Status)
		}
		return json.NewDecoder(response.Body).Decode(reply)
	}
	for try("/health", nil, new(any)) != nil {
		select {
		case <-ended:
			t.Fatal("llama-server has ended")
		case <-time.After(50 * time.Millisecond):
		}
	}
	return func(path string, request, reply any) {
		if err := try(path, request, reply); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
	}
}
