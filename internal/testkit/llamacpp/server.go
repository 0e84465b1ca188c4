package llamacpp

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/goclust/goclust/internal/testkit/need"
)

// Ask starts llama-server with some arguments, posts one request, and decodes its answer.
func Ask(t testing.TB, path string, body, answer any, args ...string) {
	t.Helper()
	dir, err := os.MkdirTemp("", "") //nolint:usetesting // a test's own folder is too long a name for a socket
	if err != nil {
		t.Fatal(err)
	}
	defer os.RemoveAll(dir)
	socket := filepath.Join(dir, "server.sock")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	var log bytes.Buffer
	server := exec.CommandContext(ctx, need.Program(t, "llama-server"), append(args, "--host", socket)...)
	server.Stderr = &log
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		_ = server.Run() // it is killed
		cancel()
	}()
	text, err := post(ctx, socket, path, body)
	cancel()
	<-ended
	if err == nil {
		err = json.Unmarshal(text, answer)
	}
	if err != nil || bytes.HasPrefix(text, []byte(`{"error"`)) {
		t.Fatalf("llama-server %q: %v: %s\n%s", args, err, text, &log)
	}
}

// post tries again until the server has loaded its model.
func post(ctx context.Context, socket, path string, body any) ([]byte, error) {
	text, err := json.Marshal(body)
	if err != nil {
		return nil, err
	}
	client := http.Client{Transport: &http.Transport{DisableKeepAlives: true, DialContext: func(ctx context.Context, _, _ string) (net.Conn, error) {
		return new(net.Dialer).DialContext(ctx, "unix", socket)
	}}}
	for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
		request, err := http.NewRequestWithContext(ctx, http.MethodPost, "http://localhost"+path, bytes.NewReader(text))
		if err != nil {
			return nil, err
		}
		response, err := client.Do(request)
		if err != nil {
			continue
		}
		answer, err := io.ReadAll(response.Body)
		_ = response.Body.Close() // it has been read
		if response.StatusCode != http.StatusServiceUnavailable {
			return answer, err
		}
	}
	return nil, context.Cause(ctx)
}
