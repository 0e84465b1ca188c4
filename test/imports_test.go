package test

import (
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/goclust/goclust/"

// A folder may import those before it.
var importOrder = []string{"internal", "transport", "ranks", "collectives", "cuda", "engine", "cmd"}

// leaves know nothing of ranks, and import nothing of this module. The engine
// may use no other internal package, so it reaches other ranks only as users can.
var leaves = []string{module + "internal/sys/cure", module + "internal/sys/machine", module + "internal/sys/textfile"}

// forTests holds the internal packages that only tests, and each other, may import.
const forTests = module + "internal/testkit/"

// gpuShared are the internal packages that engine/gpu may import all the same. They
// drive a GPU and know nothing of ranks, and are kept out of package cuda's API.
var gpuShared = []string{module + "internal/cuda/driver", module + "internal/cuda/kernel"}

// The MPI library too reaches other ranks only as users can.
var mpiShared = []string{module + "internal/cuda/driver", module + "internal/job/jobenv", module + "internal/sys/plural"}

func TestImportsRunOneWay(t *testing.T) {
	t.Parallel()
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}}`, module+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	folder := func(path string) string {
		return strings.Split(strings.TrimPrefix(path, module), "/")[0]
	}
	checked := 0
	for line := range strings.Lines(string(out)) {
		paths := strings.Fields(line)
		from := folder(paths[0])
		for _, path := range paths[1:] {
			if !strings.HasPrefix(path, module) || !slices.Contains(importOrder, from) {
				continue
			}
			checked++
			if paths[0] == module+"engine/gpu" && slices.Contains(gpuShared, path) {
				continue
			}
			to := folder(path)
			if strings.HasPrefix(paths[0], module+"cmd/libmpi") && to == "internal" && !slices.Contains(leaves, path) && !slices.Contains(mpiShared, path) {
				t.Errorf("%s imports %s", paths[0], path)
			}
			backward := slices.Index(importOrder, to) > slices.Index(importOrder, from) || !slices.Contains(importOrder, to)
			// What ranks and collectives share is itself built on the transport.
			if backward && (from != "internal" || to != "transport") ||
				from == "engine" && to == "internal" && !slices.Contains(leaves, path) ||
				slices.Contains(leaves, paths[0]) ||
				strings.HasPrefix(path, forTests) && !strings.HasPrefix(paths[0], forTests) {
				t.Errorf("%s imports %s", paths[0], path)
			}
		}
	}
	if checked == 0 {
		t.Errorf("no imports in %q", out)
	}
}

// In engine/internal too, a room may import those before it.
var engineOrder = []string{"interval", "exchange", "picture", "backend", "format/modelfile", "format/gguf", "format/safetensors", "text", "format", "nn", "vision", "models", "weights", "cluster", "schedule"}

func TestEngineImportsRunOneWay(t *testing.T) {
	t.Parallel()
	const inside = module + "engine/internal/"
	out, err := exec.CommandContext(t.Context(), "go", "list", "-f", `{{.ImportPath}} {{join .Imports " "}} | {{join .Deps " "}}`, inside+"...").Output()
	if err != nil {
		t.Fatal(err)
	}
	room := func(path string) int {
		return slices.IndexFunc(engineOrder, func(room string) bool { return strings.HasPrefix(path+"/", inside+room+"/") })
	}
	for line := range strings.Lines(string(out)) {
		direct, indirect, _ := strings.Cut(line, "|")
		paths := strings.Fields(direct)
		from := paths[0]
		if strings.HasSuffix(from, "test") || strings.HasSuffix(from, "/tinymodel") {
			continue
		}
		for _, path := range paths[1:] {
			if room(from) < 0 || room(path) > room(from) {
				t.Errorf("%s imports %s", from, path)
			}
		}
		// Families and blocks know no ranks, SIMD or CUDA.
		for path := range strings.FieldsSeq(indirect) {
			forbidden := path == module+"ranks" || strings.HasPrefix(path, inside+"backend/cpu") || strings.Contains(path, "/cuda")
			if forbidden && (from == inside+"models" || from == inside+"nn") {
				t.Errorf("%s depends on %s", from, path)
			}
		}
	}
}
