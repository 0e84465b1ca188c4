package schema

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	g "github.com/goclust/goclust/engine/internal/text/grammar"
	"github.com/goclust/goclust/engine/internal/text/orderedjson"
)

// A sample is a schema with instances, in the form of JSONSchemaBench's maskbench/data.
type sample struct {
	Schema json.RawMessage
	Tests  []struct {
		Valid bool
		Data  json.RawMessage
	}
}

func spelled(data json.RawMessage) []byte {
	value, _ := orderedjson.Parse(data) // it has been parsed already
	return orderedjson.Append(nil, value)
}

func whereRefused(grammar *g.Grammar, text []byte) string {
	m, n := grammar.Start(), 0
	for n < len(text) && m.Read(text[n:n+1]) {
		n++
	}
	return fmt.Sprintf("%s ▶ %.40s", text[max(0, n-60):n], text[n:])
}

// BenchmarkCorpus reports how many of the schemas in the files that
// $SCHEMA_CORPUS matches are accepted, and fails if one allows an invalid text.
func BenchmarkCorpus(b *testing.B) {
	files, _ := filepath.Glob(os.Getenv("SCHEMA_CORPUS"))
	if len(files) == 0 {
		b.Skip("set SCHEMA_CORPUS to a pattern of files")
	}
	var times []time.Duration
	var valid, allowed, invalid, wandered float64
	for _, file := range files {
		var s sample
		text, err := os.ReadFile(file)
		if err != nil || json.Unmarshal(text, &s) != nil {
			b.Fatalf("cannot read %s: %v", file, err)
		}
		name, begin := filepath.Base(file), time.Now()
		grammar, err := grammarOf(string(s.Schema))
		if err != nil {
			b.Logf("%s is refused: %v", name, err)
			continue
		}
		times = append(times, time.Since(begin))
		for _, instance := range s.Tests {
			switch ok := grammar.Start().Completes(spelled(instance.Data)); {
			case instance.Valid && ok:
				allowed++
				valid++
			case instance.Valid:
				b.Logf("%s lacks %s", name, whereRefused(grammar, spelled(instance.Data)))
				valid++
			case ok:
				b.Errorf("%s allows %.200s", name, spelled(instance.Data))
			default:
				invalid++
			}
		}
		checked, err := checkSound(string(s.Schema), grammar, 3)
		if err != nil {
			b.Errorf("%s: %.2500q", name, err)
		}
		wandered += float64(checked)
	}
	slices.Sort(times)
	b.ReportMetric(100*float64(len(times))/float64(len(files)), "%schemas-accepted")
	b.ReportMetric(100*allowed/valid, "%valid-allowed")
	b.ReportMetric(invalid, "invalid-refused")
	b.ReportMetric(wandered, "random-texts")
	b.ReportMetric(times[len(times)/2].Seconds()*1e3, "ms-median")
	b.ReportMetric(times[len(times)-1].Seconds()*1e3, "ms-longest")
}
