package server

import (
	"bytes"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// specification is the openapi.json of github.com/openai/openai-openapi that
// $OPENAI_OPENAPI names, or nil. With it, every answer in these tests is checked.
var specification = sync.OnceValues(func() (*jsonschema.Compiler, error) {
	path := os.Getenv("OPENAI_OPENAPI")
	if path == "" {
		return nil, nil
	}
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	document, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	c := jsonschema.NewCompiler()
	return c, c.AddResource("openapi.json", allowNulls(document))
})

// allowNulls rewrites OpenAPI 3.0's nullable, which the file still uses in places.
func allowNulls(value any) any {
	switch v := value.(type) {
	case []any:
		for i := range v {
			v[i] = allowNulls(v[i])
		}
	case object:
		// Only the filters of file search have these, in a form that the file's draft does not allow.
		delete(v, "$recursiveAnchor")
		delete(v, "$recursiveRef")
		for key := range v {
			v[key] = allowNulls(v[key])
		}
		if v["nullable"] == true {
			return object{"anyOf": []any{v, object{"type": "null"}}}
		}
	}
	return value
}

var compiling sync.Mutex

func schemaNamed(t *testing.T, name string) *jsonschema.Schema {
	t.Helper()
	c, err := specification()
	check(t, err)
	if c == nil {
		return nil
	}
	compiling.Lock()
	defer compiling.Unlock()
	schema, err := c.Compile("openapi.json#/components/schemas/" + name)
	check(t, err)
	return schema
}

func conform(t *testing.T, path string, status int, body string) {
	t.Helper()
	for _, document := range events(body) {
		name := map[string]string{
			chatPath: "CreateChatCompletionResponse", "/v1/models": "ListModelsResponse", "/v1/models/owner/tiny": "Model",
			"/v1/embeddings": "CreateEmbeddingResponse", responsesPath: "Response", responsesPath + "/input_tokens": "TokenCountsResource",
		}[path]
		switch {
		case strings.HasPrefix(path, messagesPath) || strings.HasPrefix(path, "/api/") || strings.Contains(document, `"has_more"`):
			continue
		case path == "/v1/embeddings" && strings.Contains(document, `"embedding":"`):
			continue // the file has no schema for base64
		case path == responsesPath && body[0] != '{':
			name = "ResponseStreamEvent"
		case status != http.StatusOK || strings.HasPrefix(document, `{"error"`):
			name = "ErrorResponse"
		case path == textPath && strings.Contains(document, `"token_logprobs":[null`):
			continue // the file does not allow for the first token of an echo
		case path == textPath:
			// The file has no schema for these chunks, though its example of one has a null here.
			name, document = "CreateCompletionResponse", strings.ReplaceAll(document, `"finish_reason":null`, `"finish_reason":"stop"`)
		case path == chatPath && body[0] != '{':
			name = "CreateChatCompletionStreamResponse"
		case name == "":
			continue
		}
		if schema := schemaNamed(t, name); schema != nil {
			value, err := jsonschema.UnmarshalJSON(strings.NewReader(document))
			check(t, err)
			if schema.Validate(value) != nil {
				t.Errorf("%s: %v", document, schema.Validate(value))
			}
		}
	}
}

func TestEveryPublishedFieldIsIgnoredOrNamed(t *testing.T) {
	if schemaNamed(t, "Model") == nil {
		t.Skip("set OPENAI_OPENAPI to the path of OpenAI's openapi.json")
	}
	s := run(t, Config{}, tiny)
	for path, name := range map[string]string{chatPath: "CreateChatCompletionRequest", textPath: "CreateCompletionRequest", responsesPath: "CreateResponse"} {
		fields := 0
		for schemas := []*jsonschema.Schema{schemaNamed(t, name)}; len(schemas) > 0; schemas = schemas[1:] {
			if schemas = append(schemas, schemas[0].AllOf...); schemas[0].Ref != nil {
				schemas = append(schemas, schemas[0].Ref)
			}
			for field := range schemas[0].Properties {
				body := `{` + map[string]string{chatPath: hello, textPath: `"prompt": "a"`, responsesPath: `"input": "a"`}[path] + `, "max_tokens": 1, "max_output_tokens": 1, "` + field + `": [[true]]}`
				_, _, text := s.do(path, body)
				fields++
				if strings.Contains(text, `"error":{`) && !strings.Contains(text, `"param":"`+field) {
					t.Errorf("%s gives %s", field, text)
				}
			}
		}
		if fields < 15 {
			t.Errorf("%s has only %d fields", name, fields)
		}
	}
}
