package jinja

import (
	"bytes"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/goclust/goclust/engine/internal/text/orderedjson"
	"github.com/goclust/goclust/internal/testkit/need"
)

// An example has a nil Want if it must fail.
type example struct {
	Source    string          `json:"source"`
	Variables json.RawMessage `json:"variables,omitempty"`
	Want      *string         `json:"want"`
}

func render(source string, variables []byte) (Text, error) {
	t, err := Parse(source)
	if err != nil {
		return Text{}, err
	}
	parsed, _ := orderedjson.Parse(variables)
	members, _ := parsed.(orderedjson.Object)
	named := map[string]any{}
	for _, m := range members {
		named[m.Key] = m.Value
	}
	return t.Render(named, time.Date(2025, 1, 15, 0, 0, 0, 0, time.UTC))
}

func (e example) check(t *testing.T) {
	t.Helper()
	switch got, err := render(e.Source, e.Variables); {
	case e.Want == nil && err == nil:
		t.Errorf("%.300q gives %q, want an error", e.Source, got)
	case e.Want != nil && (err != nil || got.s != *e.Want):
		t.Errorf("%.300q gives %v and\n%q, want\n%q", e.Source, err, got, *e.Want)
	}
}

func readFile(t testing.TB, path string) []byte {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func examples(t testing.TB, lines []byte) (list []example) {
	t.Helper()
	for line := range bytes.Lines(lines) {
		var e example
		if err := json.Unmarshal(line, &e); err != nil {
			t.Fatal(err)
		}
		list = append(list, e)
	}
	if len(list) == 0 {
		t.Fatal("no examples")
	}
	return list
}

// The results in cases.jsonl are Jinja2's, by testdata/reference.py.
func TestLanguage(t *testing.T) {
	for _, e := range examples(t, readFile(t, "testdata/cases.jsonl")) {
		e.check(t)
		e.Source = strings.ReplaceAll(e.Source, "\n", "\r\n")
		e.check(t)
	}
}

func TestRealTemplates(t *testing.T) {
	dir := need.Shared(t, "data/templates")
	for line := range bytes.Lines(readFile(t, filepath.Join(dir, "rendered.jsonl"))) {
		var row struct {
			Template, Error string
			Want            *string
		}
		if err := json.Unmarshal(line, &row); err != nil {
			t.Fatal(err)
		}
		e := example{string(readFile(t, filepath.Join(dir, row.Template))), line, row.Want}
		e.check(t)
		_, err := render(e.Source, line)
		if raised, ok := errors.AsType[*Raised](err); row.Want == nil && (!ok || !strings.Contains(row.Error, raised.Message)) {
			t.Errorf("%s fails with %v, want %s", row.Template, err, row.Error)
		}
	}
}

func TestRunawaysAreRefused(t *testing.T) {
	const loop, end = `{% set ns = namespace(x=[], s='ab') %}{% for i in range(100000) %}`, `{% endfor %}`
	const wide = `{% set ns = namespace(x=[]) %}{% for i in range(90) %}{% set ns.x = [ns.x, ns.x] %}{% endfor %}`
	for name, source := range map[string]string{
		"recursion":       `{% macro f() %}{{ f() }}{% endmacro %}{{ f() }}`,
		"default":         `{% macro f(a=f()) %}{% endmacro %}{{ f() }}`,
		"branching":       `{% macro f(n) %}{% if n %}{{ f(n-1) }}{{ f(n-1) }}{% endif %}{% endmacro %}{{ f(60) }}`,
		"range":           `{% for i in range(10**15) %}{% endfor %}`,
		"nested loops":    `{% set l = range(9999) %}{% for i in l %}{% for j in l %}{% endfor %}{% endfor %}`,
		"repeated text":   `{{ 'x' * 10**15 }}`,
		"repeated list":   `{{ [1, 2] * 9000000000000000000 }}`,
		"doubling":        loop + `{% set ns.s = ns.s + ns.s %}` + end,
		"replacing":       `{% set s = 'a' * 100000 %}{{ s.replace('a', s) }}`,
		"searching":       `{% set s = 'a' * 10**7 %}` + loop + `{{ 'b' in s }}` + end,
		"long name":       `{% set k = 'a' * 10**7 %}` + loop + `{{ 'a'[k] }}` + end,
		"long lost name":  `{% set u = {}['a' * 10**7] %}{% set d = {1: 2} %}` + loop + `{{ d[u] }}` + end,
		"deep value":      loop + `{% set ns.x = [ns.x] %}` + end + `{{ ns.x | tojson }}`,
		"wide comparison": wide + `{{ ns.x == ns.x }}`,
		"wide text":       wide + `{{ ns.x }}`,
		"indentation":     `{{ [[1]] | tojson(indent=10**12) }}`,
		"long chain":      `{{ 1` + strings.Repeat("+1", 5000) + ` }}`,
	} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := render(source, nil)
		runtime.ReadMemStats(&after)
		if !errors.Is(err, ErrLimit) || after.Sys-before.Sys > 3*maxMemory {
			t.Errorf("%s: got %v, with %d MiB more memory", name, err, (after.Sys-before.Sys)>>20)
		}
	}
	for _, source := range []string{
		"{{" + strings.Repeat("(", 999) + "}}", "{{" + strings.Repeat("- ", 999) + "}}", "{{" + strings.Repeat("not ", 999) + "}}",
		"{% set " + strings.Repeat("(", 999) + "%}", strings.Repeat("{% if 1 %}", 999), strings.Repeat("x", MaxSource+1),
	} {
		if _, err := Parse(source); err == nil || !strings.Contains(err.Error(), " over ") {
			t.Errorf("%.20s: got %v", source, err)
		}
	}
}

// In these results, capitals and only capitals come from the variables.
func TestForeignBytesStayMarked(t *testing.T) {
	for _, source := range []string{
		`a{{ x }}b{{ 'c' + x + 'd' ~ x }}`,
		`{{ ('a' + x + 'b')[1:] }}{{ ('a' + x)[::-1] }}{{ (x + 'a') * 2 }}`,
		`{{ ('a' + x).replace('B', 'b') }}{{ ('a' + x + 'c').split('B') | join('d') }}{{ ('a' + x).strip('aC') }}`,
		`{% macro f(v) %}a{{ v }}{% endmacro %}{% set y %}b{{ f(x) }}c{% endset %}{{ y | trim }}`,
		`{{ 'a%sb' % x }}{{ 'a{}b'.format(x) }}{{ x | lower | upper }}{{ 'A' | lower }}{% for k in d %}a{{ k }}{% endfor %}`,
	} {
		got, err := render(source, []byte(`{"x": "ABC", "d": {"KEY": 1}}`))
		if err != nil {
			t.Fatal(err)
		}
		for i, c := range got.s {
			if got.Untrusted(i, i+1) != (c <= 'Z') {
				t.Errorf("%s: byte %d of %q is marked wrongly", source, i, got)
			}
		}
	}
}

func FuzzRender(f *testing.F) {
	for _, e := range examples(f, readFile(f, "testdata/cases.jsonl")) {
		f.Add(e.Source)
	}
	f.Fuzz(func(t *testing.T, source string) {
		if got, _ := render(source, []byte(`{"x": "é b", "y": [{"a": 1}]}`)); got.marks != "" && len(got.marks) != len(got.s) {
			t.Errorf("%q has %d marks", got, len(got.marks))
		}
	})
}
