package apirecord

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestTheRecordLosesOnlyWhatTheChangelogReplaces(t *testing.T) {
	path := filepath.Join(t.TempDir(), "go", "record.txt")
	for _, step := range []struct {
		features     string
		add          bool
		want, record string
	}{
		{"", true, "no feature", ""},
		{"b a", false, "make api\":\n+ a\n+ b", ""},
		{"b a b", true, "<nil>", "a\nb\n"},
		{"a b", false, "<nil>", "a\nb\n"},
		{"a b c", false, "make api\":\n+ c", "a\nb\n"},
		{"a", false, "gain by it:\n- b", "a\nb\n"},
		{"a c", true, "gain by it:\n- b\n+ c", "a\nb\n"},
		{"", true, "gain by it:\n- a\n- b", "a\nb\n"},
		{"a b c", true, "<nil>", "a\nb\nc\n"},
		{"a b e", true, "gain by it:\n- c\n+ e", "a\nb\nc\n"},
		{"b d", true, "gain by it:\n- a\n+ d", "a\nb\nc\n"},
		{"a b d", false, "make api\":\n+ d", "a\nb\nc\n"},
		{"a b d", true, "<nil>", "a\nb\nd\n"},
	} {
		err := compare(path, []string{"- c", "+ d", "- a"}, strings.Fields(step.features), step.add)
		if record, _ := os.ReadFile(path); !strings.Contains(fmt.Sprint(err), step.want) || string(record) != step.record {
			t.Fatalf("%+v: got %v, and the record %q", step, err, record)
		}
	}
}
