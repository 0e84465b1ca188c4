package server

import (
	"strings"
	"testing"
)

func TestSchemasOfOtherServersAreEnforced(t *testing.T) {
	s := run(t, Config{}, tiny)
	for _, format := range []string{
		`"json_schema": S`, `"guided_json": S`, `"response_format": {"type": "json_object", "schema": S}`,
		`"response_format": {"type": "json_schema", "schema": S}`, `"response_format": {"type": "json_schema", "json_schema": {"schema": S}}`,
	} {
		for path, input := range map[string]string{chatPath: hello, textPath: `"prompt": "a"`} {
			got, _ := s.both(path, input+", "+strings.Replace(format, "S", `{"const": [12]}`, 1))
			if strings.TrimSpace(got[0].Text) != "[12]" {
				t.Errorf("%s with %s gives %q", path, format, got[0].Text)
			}
		}
	}
}

func TestBodiesMatchTheContext(t *testing.T) {
	for context, want := range map[int]int64{512: 4 << 20, 262_144: 4 << 20, 400_000: 7 << 20, 1 << 20: 16 << 20, 1 << 24: 16 << 20} {
		if got := bodyLimit(context); got != want {
			t.Errorf("a context of %d allows %d bytes", context, got)
		}
	}
}
