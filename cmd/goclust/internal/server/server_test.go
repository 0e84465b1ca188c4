package server

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"iter"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/ranks"
)

// tiny has random weights, a token for each byte, and a context of 1024.
var tiny *engine.Model

func TestMain(m *testing.M) {
	if err := loadAndRun(m); err != nil {
		log.Fatal(err)
	}
}

func loadAndRun(m *testing.M) error {
	dir, err := os.MkdirTemp("", "goclust-test-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, path := context.Background(), filepath.Join(dir, "tiny.gguf")
	write := exec.Command("go", "run", "../../../../engine/internal/format/checkpoint/checkpointtest/tinymodel", "-context", "1024", "-width", "64", "-feed-forward", "64", "-heads", "2", path)
	if out, err := write.CombinedOutput(); err != nil {
		return fmt.Errorf("%w: %s", err, out)
	}
	comm, err := ranks.Join(ctx, nil)
	if err != nil {
		return err
	}
	defer comm.Close(ctx)
	if tiny, err = engine.Load(ctx, comm, path, &engine.Options{Threads: 1}); err != nil {
		return err
	}
	m.Run() // its result becomes the exit status
	return tiny.Close(ctx)
}

// A scripted model is the tiny one, with a test's hand on what it generates.
type scripted struct {
	*engine.Model
	script func(context.Context, engine.Request, func(engine.Token, error) bool)
}

func (s scripted) Generate(ctx context.Context, r engine.Request) iter.Seq2[engine.Token, error] {
	return func(yield func(engine.Token, error) bool) { s.script(ctx, r, yield) }
}

type running struct {
	*Server
	t       *testing.T
	addr    string
	stop    func()
	stopped chan struct{}
}

type object = dialect.Object

const tinyName = "owner/tiny"

func readTemplate(t testing.TB, name string) *engine.Template {
	t.Helper()
	source, err := os.ReadFile("testdata/" + name + ".jinja")
	check(t, err)
	template, err := tiny.Tokenizer().Template(string(source))
	check(t, err)
	return template
}

func only(m Model, template *engine.Template) []Source {
	load := func(context.Context, func() bool) (Model, *engine.Template, error) { return m, template, nil }
	return []Source{{Names: []string{tinyName}, Load: load}}
}

// run starts a server. If m is nil, its models are those of config, and none is loaded yet.
func run(t *testing.T, config Config, m Model) *running {
	t.Helper()
	config.Log = cmp.Or(config.Log, io.Discard)
	if config.Parallel == 0 {
		config.Parallel, config.Queue = 4, 4
	}
	if config.Models == nil {
		config.Models = only(m, readTemplate(t, "tools"))
	}
	if config.Cluster == nil {
		config.Cluster = twoHosts
	}
	listener, err := new(net.ListenConfig).Listen(t.Context(), "tcp", "127.0.0.1:0")
	check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	s := &running{New(t.Context(), config), t, listener.Addr().String(), stop, make(chan struct{})}
	if m != nil {
		check(t, s.Preload())
	}
	go func() {
		defer close(s.stopped)
		defer s.Close()
		if err := s.Serve(ctx, listener); err != nil {
			t.Error(err)
		}
	}()
	t.Cleanup(func() { <-s.stopped })
	return s
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

const chatPath, textPath = "/v1/chat/completions", "/v1/completions"

// do posts a body, or gets if there is none. Headers are names and values in turn.
func (s *running) do(path, body string, headers ...string) (status int, header http.Header, text string) {
	s.t.Helper()
	method := http.MethodPost
	if body == "" {
		method = http.MethodGet
	}
	return s.call(method, path, body, headers...)
}

func (s *running) call(method, path, body string, headers ...string) (status int, header http.Header, text string) {
	s.t.Helper()
	request, err := http.NewRequestWithContext(s.t.Context(), method, "http://"+s.addr+path, strings.NewReader(body))
	check(s.t, err)
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host, request.Close = request.Header.Get("Host"), true
	response, err := http.DefaultClient.Do(request)
	check(s.t, err)
	defer response.Body.Close()
	data, err := io.ReadAll(response.Body)
	check(s.t, err)
	conform(s.t, path, response.StatusCode, string(data))
	return response.StatusCode, response.Header, string(data)
}

// events returns the documents in a body: itself, or those of a stream.
func events(body string) (documents []string) {
	for line := range strings.Lines(body) {
		if line = strings.TrimSpace(strings.TrimPrefix(line, "data: ")); strings.HasPrefix(line, "{") {
			documents = append(documents, line)
		}
	}
	return documents
}

// A result is a choice, whole or put together from its chunks.
type result struct {
	Text, Finish string
	Reasoning    string
	Calls        []string // each a name and its arguments
	Tokens       []string // of the logprobs
}

type usage struct {
	Prompt     int `json:"prompt_tokens"`
	Completion int `json:"completion_tokens"`
	Details    struct {
		Cached int `json:"cached_tokens"`
	} `json:"prompt_tokens_details"`
}

type message struct {
	Content   string
	Reasoning string `json:"reasoning_content"`
	Calls     []struct {
		ID       string
		Function struct{ Name, Arguments string }
	} `json:"tool_calls"`
}

func (s *running) results(path, body string) (results []result, used usage) {
	s.t.Helper()
	status, _, text := s.do(path, body)
	if status != http.StatusOK || text[0] != '{' && !strings.HasSuffix(text, "data: [DONE]\n\n") {
		s.t.Fatalf("%s gives %d: %s", body, status, text)
	}
	for _, document := range events(text) {
		part := struct {
			Usage   *usage
			Choices []struct {
				Index          int
				Text           string
				Finish         string `json:"finish_reason"`
				Message, Delta message
				Logprobs       struct {
					Tokens  []string
					Content []struct{ Token string }
				}
			}
		}{Usage: &used}
		check(s.t, json.Unmarshal([]byte(document), &part))
		for _, c := range part.Choices {
			results = append(results, make([]result, max(0, c.Index+1-len(results)))...)
			r := &results[c.Index]
			r.Text, r.Finish, r.Tokens = r.Text+c.Text+c.Message.Content+c.Delta.Content, r.Finish+c.Finish, append(r.Tokens, c.Logprobs.Tokens...)
			r.Reasoning += c.Message.Reasoning + c.Delta.Reasoning
			for _, l := range c.Logprobs.Content {
				r.Tokens = append(r.Tokens, l.Token)
			}
			for _, call := range append(c.Message.Calls, c.Delta.Calls...) {
				if call.ID != "" {
					r.Calls = append(r.Calls, call.Function.Name)
				}
				r.Calls[len(r.Calls)-1] += call.Function.Arguments
			}
		}
	}
	return results, used
}

// both asks for an answer whole and as a stream, and wants them to agree.
func (s *running) both(path, members string) ([]result, usage) {
	s.t.Helper()
	whole, used := s.results(path, `{"model": "any", "seed": 0, `+members+`}`)
	streamed, usedAgain := s.results(path, `{"seed": 0, "stream": true, "stream_options": {"include_usage": true}, `+members+`}`)
	if a, b := fmt.Sprintf("%q", whole), fmt.Sprintf("%q", streamed); a != b || used.Prompt != usedAgain.Prompt || used.Completion != usedAgain.Completion {
		s.t.Errorf("%s gives\n%s %v, and as a stream\n%s %v", members, a, used, b, usedAgain)
	}
	return whole, usedAgain
}

// refuses wants a status, and an error that holds each phrase.
func (s *running) refuses(path, body string, want int, phrases ...string) {
	s.t.Helper()
	status, _, text := s.do(path, body)
	for _, phrase := range append(phrases, `"error":`) {
		if status != want || !strings.Contains(text, phrase) {
			s.t.Errorf("%.200s gives %d: %.300s want %d with %s", body, status, text, want, phrase)
		}
	}
}

// open sends a request on a connection of its own, whose answer is left unread.
func (s *running) open(body string, missing int) net.Conn { return s.openAt(textPath, body, missing) }

func (s *running) openAt(path, body string, missing int) net.Conn {
	s.t.Helper()
	conn, err := new(net.Dialer).DialContext(s.t.Context(), "tcp", s.addr)
	check(s.t, err)
	s.t.Cleanup(func() { conn.Close() })
	_, err = fmt.Fprintf(conn, "POST %s HTTP/1.0\r\nContent-Length: %d\r\n\r\n%s", path, len(body)+missing, body)
	check(s.t, err)
	return conn
}

func (s *running) awaitLoad(running, waiting int) {
	s.t.Helper()
	eventually(s.t, fmt.Sprintf("%d run and %d wait", running, waiting), func() bool {
		r, w := s.queue.load()
		return r == running && w == waiting
	})
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(30 * time.Second); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("it never came to be that %s", what)
		}
	}
}
