//go:build api

package server

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/cmd/goclust/internal/server/dialect"
	"github.com/goclust/goclust/engine"
	"github.com/goclust/goclust/internal/testkit/apirecord"
)

// literals returns the strings in the dialects' source that match a pattern.
// They are only candidates: a running server shows which of them it knows.
func literals(t *testing.T, pattern string) (found []string) {
	files, err := filepath.Glob("*/*.go")
	check(t, err)
	files = append(files, "access.go", "intake.go")
	for _, file := range files {
		if strings.HasSuffix(file, "_test.go") {
			continue
		}
		source, err := os.ReadFile(file)
		check(t, err)
		for _, match := range regexp.MustCompile(`"(`+pattern+`)"`).FindAllStringSubmatch(string(source), -1) {
			found = append(found, match[1])
		}
	}
	return found
}

var leastRequests = map[string]string{
	chatPath: hello, textPath: `"prompt": "a"`, responsesPath: `"input": "a"`, responsesPath + "/input_tokens": `"input": "a"`,
	messagesPath: hello, messagesPath + "/count_tokens": hello, "/api/chat": hello, "/api/generate": `"prompt": "a"`, "/api/show": `"model": "a"`,
	"/tokenize": `"content": "a"`, "/detokenize": `"tokens": [5]`, "/infill": `"input_prefix": "a", "input_suffix": "b"`,
	"/v1/embeddings": `"input": "a"`, "/api/embed": `"input": "a"`, "/api/embeddings": `"prompt": "a"`,
	"/v1/rerank": `"query": "a", "documents": ["b"]`, "/rerank": `"query": "a", "documents": ["b"]`,
}

func TestRoutesAreAsRecorded(t *testing.T) {
	generating := run(t, Config{}, saying(engine.Token{Text: "a", Finish: engine.FinishStop}))
	embedding, reranking := run(t, Config{}, echo{tiny, engine.Embedding}), run(t, Config{}, echo{tiny, engine.Reranking})
	serverFor := func(path string) *running {
		switch {
		case strings.Contains(path, "/embed"):
			return embedding
		case strings.HasSuffix(path, "/rerank"):
			return reranking
		}
		return generating
	}
	var lines []string
	dialects := map[*dialect.Dialect]bool{}
	for _, r := range generating.routes() {
		s := serverFor(r.path)
		dialects[r.dialect] = true
		if strings.HasPrefix(r.path, "/page.") || r.handler == nil {
			continue // the page's own parts may change
		}
		path := strings.TrimSuffix(r.path, "{$}")
		route := r.method + " " + path
		lines = append(lines, route)
		if least, posted := leastRequests[path]; posted {
			_, _, whole := s.do(path, "{"+least+`, "stream": false}`)
			_, _, stream := s.do(path, "{"+least+`, "stream": true, "stream_options": {"include_usage": true}}`)
			_, _, refused := s.do(path, "[]")
			if whole != refused && !strings.HasPrefix(whole, `{"error":{`) {
				lines = append(lines, answerFeatures(t, route+" answers ", whole)...)
			}
			if len(events(stream)) > 1 {
				lines = append(lines, answerFeatures(t, route+" streams ", stream)...)
			}
			lines = append(lines, answerFeatures(t, route+" refuses with ", refused)...)
		} else if status, _, body := s.do(strings.Replace(path, "{id...}", tinyName, 1), ""); status == http.StatusOK {
			lines = append(lines, answerFeatures(t, route+" answers ", body)...)
		}
	}
	names := literals(t, `[a-z_]+`)
	slices.Sort(names)
	for d := range dialects {
		for _, route := range d.Routes {
			s := serverFor(route.Path)
			for _, name := range slices.Compact(slices.Clone(names)) {
				if route.Read != nil && (s.takes(d, route, name, `[[{}]]`) || s.takes(d, route, name, `"high"`)) {
					lines = append(lines, "POST "+route.Path+" takes ."+name)
				}
			}
		}
	}
	apirecord.Check(t, "http.txt", lines)
}

// takes reports whether a field's value is neither passed over nor refused outright.
func (s *running) takes(d *dialect.Dialect, route dialect.Route, name, value string) bool {
	r := &request{server: s.Server}
	r.Out = new(dialect.Stream)
	err := r.parse(context.Background(), fmt.Appendf(nil, `{%s, %q: %s}`, leastRequests[route.Path], name, value), route)
	if err == nil {
		err = r.read(s.catalog.loaded()[0], route.Read)
	}
	ignored := slices.ContainsFunc(r.Notices(), func(n dialect.Notice) bool { return n.ClientText == name })
	return !ignored && (err == nil || !strings.HasSuffix(d.Explain(err).Code, "_parameter"))
}

// answerFeatures lists the fields in a body, if it is JSON or a stream of it.
func answerFeatures(t *testing.T, prefix, body string) (lines []string) {
	var walk func(path string, value any)
	walk = func(path string, value any) {
		switch value := value.(type) {
		case map[string]any:
			for name, member := range value {
				lines = append(lines, prefix+path+"."+name)
				walk(path+"."+name, member)
			}
		case []any:
			for _, item := range value {
				walk(path+"[]", item)
			}
		}
	}
	for _, document := range events(body) {
		var value any
		check(t, json.Unmarshal([]byte(document), &value))
		walk("", value)
	}
	return lines
}

func TestMetricsAreAsRecorded(t *testing.T) {
	s := run(t, Config{}, tiny)
	s.do(textPath, `{"prompt": "a", "max_tokens": 1}`) // some families have no sample until then
	_, _, text := s.do("/metrics", "")
	var lines []string
	for line := range strings.Lines(text) {
		if family, ok := strings.CutPrefix(strings.TrimSpace(line), "# TYPE "); ok {
			lines = append(lines, family)
		} else if sample, _, _ := strings.Cut(line, " "); strings.Contains(sample, "{") {
			lines = append(lines, regexp.MustCompile(`="[^"]*"`).ReplaceAllString(sample, ""))
		}
	}
	apirecord.Check(t, "metrics.txt", lines)
}
