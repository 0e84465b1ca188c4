//go:build gpu

package driver

import (
	"fmt"
	"os"
	"os/exec"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

// compile runs the C compiler on source after cuda.h, which then also declares
// the symbols of older drivers.
func compile(t *testing.T, mode, source string) (string, error) {
	t.Helper()
	include := os.Getenv("CUDA_INCLUDE")
	if include == "" {
		need.Skip(t, "needs CUDA_INCLUDE, the folder of NVIDIA's cuda.h")
	}
	cmd := exec.CommandContext(t.Context(), need.Program(t, "gcc"), mode, "-D__CUDA_API_VERSION_INTERNAL", "-I", include, "-xc", "-")
	cmd.Stdin = strings.NewReader("#include <cuda.h>\n" + source)
	out, err := cmd.CombinedOutput()
	return string(out), err
}

var handles = map[string]string{
	"Context": "CUcontext", "Stream": "CUstream", "Event": "CUevent", "Module": "CUmodule", "Function": "CUfunction",
	"Graph": "CUgraph", "GraphExec": "CUgraphExec", "Address": "CUdeviceptr", "IPCHandle": "CUipcMemHandle", "Result": "CUresult",
}

// alike returns a condition in C that holds if the Go type can stand for c.
func alike(goType reflect.Type, c string) string {
	value := "(*(__typeof__(" + c + ")*)0)"
	size := fmt.Sprintf("sizeof%s == %d", value, goType.Size())
	isPointer := "__builtin_classify_type" + value + " == 5"
	switch name, kind := handles[goType.Name()], goType.Kind(); {
	case name != "":
		return fmt.Sprintf("%s && __builtin_types_compatible_p(%s, %s)", size, c, name)
	case kind == reflect.Pointer:
		return isPointer + " && " + alike(goType.Elem(), "__typeof__(*"+value+")")
	case kind == reflect.UnsafePointer || kind == reflect.Uintptr:
		return isPointer
	case kind == reflect.Array || goType.Size() == 1:
		return size
	}
	signed := map[bool]string{true: "<", false: ">"}[goType.Kind() == reflect.Int32]
	return fmt.Sprintf("%s && __builtin_classify_type%s == 1 && (%s)-1 %s 0", size, value, c, signed)
}

var lastWord = regexp.MustCompile(`\w+\s*$`)

// assertions returns C that compiles only if a symbol has a function's type.
func assertions(t *testing.T, header, symbol string, f reflect.Type) string {
	t.Helper()
	found := regexp.MustCompile(`CUresult\s+` + symbol + `\s*\(([^)]*)\)`).FindStringSubmatch(header)
	if found == nil {
		t.Fatalf("cuda.h has no %s", symbol)
	}
	params := strings.Split(found[1], ",")
	source := fmt.Sprintf("_Static_assert(%d == %d && %s, %q);\n", len(params), f.NumIn(), alike(f.Out(0), "CUresult"), symbol)
	for i, param := range params[:min(len(params), f.NumIn())] {
		source += fmt.Sprintf("_Static_assert(%s, \"%s, parameter %d\");\n", alike(f.In(i), lastWord.ReplaceAllString(param, "")), symbol, i)
	}
	return source
}

func TestSignaturesMatchHeader(t *testing.T) {
	header, err := compile(t, "-E", "")
	if err != nil {
		t.Fatal(header)
	}
	var source string
	for field := range reflect.TypeFor[API]().Fields() {
		names, _ := symbols(field)
		for _, name := range names {
			source += assertions(t, header, name, field.Type)
		}
	}
	if out, err := compile(t, "-fsyntax-only", source); err != nil {
		t.Error(out)
	}

	for _, wrong := range []any{
		func(*Address, uint32) Result { return 0 },
		func(*uint32, uint64) Result { return 0 },
		func(Address, uint64) Result { return 0 },
		func(*Address) Result { return 0 },
	} {
		if _, err := compile(t, "-fsyntax-only", assertions(t, header, "cuMemAlloc_v2", reflect.TypeOf(wrong))); err == nil {
			t.Errorf("%T passes for cuMemAlloc_v2", wrong)
		}
	}
}

func TestConstantsMatchHeader(t *testing.T) {
	text, err := os.ReadFile("constants.go")
	if err != nil {
		t.Fatal(err)
	}
	var source string
	for _, constant := range regexp.MustCompile(`(?m)^\t\w+ .*= (\d+) *(?:// (\w+))?`).FindAllStringSubmatch(string(text), -1) {
		source += fmt.Sprintf("_Static_assert(%s == %s, %q);\n", constant[2], constant[1], constant[0])
	}
	if source == "" {
		t.Fatal("found no constants")
	}
	for code, known := range results {
		source += fmt.Sprintf("_Static_assert(CUDA_ERROR_%s == %d, %[1]q);\n", known.name, uint32(code))
	}
	if out, err := compile(t, "-fsyntax-only", source); err != nil {
		t.Error(out)
	}
}
