//go:build api

package server

import (
	"encoding/json"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/apirecord"
)

// literals returns the strings in this package's source that match a pattern.
// They are only candidates: a running server shows which of them it knows.
func literals(t *testing.T, pattern string) (found []string) {
	files, err := filepath.Glob("*.go")
	check(t, err)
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

var leastRequests = map[string]string{chatPath: hello + `, "max_tokens": 1`, textPath: `"prompt": "a", "max_tokens": 1`}

func TestRoutesAreAsRecorded(t *testing.T) {
	s := run(t, Config{}, tiny)
	var lines []string
	for _, pattern := range literals(t, `/[\w/.{}$]*`) {
		if strings.HasPrefix(pattern, "/page.") {
			continue // the page's own parts may change
		}
		route := strings.TrimSuffix(pattern, "{$}")
		path := strings.Replace(route, "{id...}", s.config.Name, 1)
		switch status, header, body := s.do(path, ""); status {
		case http.StatusOK:
			lines = append(append(lines, "GET "+route), answerFeatures(t, "GET "+route+" answers ", body)...)
		case http.StatusMethodNotAllowed:
			lines = append(lines, header.Get("Allow")+" "+route)
		}
	}
	for path, least := range leastRequests {
		_, _, whole := s.do(path, "{"+least+"}")
		_, _, stream := s.do(path, "{"+least+`, "stream": true, "stream_options": {"include_usage": true}}`)
		_, _, refused := s.do(path, "{}")
		lines = append(lines, answerFeatures(t, "POST "+path+" answers ", whole)...)
		lines = append(lines, answerFeatures(t, "POST "+path+" streams ", stream)...)
		lines = append(lines, answerFeatures(t, "POST "+path+" refuses with ", refused)...)
	}
	for path, read := range map[string]func(fields, *loaded) (*job, error){chatPath: readChat, textPath: readCompletion} {
		for _, name := range literals(t, `[a-z_]+`) {
			// A name is known if some value of it is neither passed over nor refused outright.
			for _, value := range []string{`[[{}]]`, `"high"`} {
				request, err := parseFields(fmt.Appendf(nil, `{%s, %q: %s}`, leastRequests[path], name, value))
				check(t, err)
				readSalt(keyHash{}, request)
				_, err = read(request, s.loaded.Load())
				if !slices.Contains(request.ignored, name) && (err == nil || !strings.HasSuffix(explain(err).code, "_parameter")) {
					lines = append(lines, "POST "+path+" takes ."+name)
				}
			}
		}
	}
	apirecord.Check(t, "http.txt", lines)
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
	s.do(textPath, "{"+leastRequests[textPath]+"}") // some families have no sample until then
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
