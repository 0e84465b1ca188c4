//go:build api

// Package api derives the Go API, the variables and the fields of --json from the
// source, and compares them with the record in api/.
package api

import (
	"bytes"
	"encoding/json"
	"go/ast"
	"go/importer"
	"go/parser"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/goclust/goclust/"

// A listing is what "go list" says of a package.
type listing struct {
	ImportPath, Name, Dir, Export string
	GoFiles, CgoFiles             []string
}

// A tree is the module's packages, with all that they import.
type tree struct {
	t        *testing.T
	listings map[string]listing
	files    *token.FileSet
	compiled types.Importer
}

func loadTree(t *testing.T) *tree {
	tr := &tree{t: t, listings: map[string]listing{}, files: token.NewFileSet()}
	// What needs cgo is listed but not compiled, so no C compiler or CUDA header is needed.
	tr.list("1", "-tags=gorgonia")
	tr.list("0", "-export")
	tr.compiled = importer.ForCompiler(tr.files, "gc", func(path string) (io.ReadCloser, error) { return os.Open(tr.listings[path].Export) })
	return tr
}

func (tr *tree) list(cgo, flag string) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(tr.t.Context(), "go", "list", flag, "-deps", "-json=ImportPath,Name,Dir,Export,GoFiles,CgoFiles", module+"...")
	cmd.Env, cmd.Stderr = append(os.Environ(), "CGO_ENABLED="+cgo), &stderr
	out, err := cmd.Output()
	if err != nil {
		tr.t.Fatalf("%v: %s", err, &stderr)
	}
	for decoder := json.NewDecoder(bytes.NewReader(out)); decoder.More(); {
		var l listing
		if err := decoder.Decode(&l); err != nil {
			tr.t.Fatal(err)
		}
		tr.listings[l.ImportPath] = l
	}
}

// product returns the packages that users get, without the tests and examples.
func (tr *tree) product() (paths []string) {
	for path := range tr.listings {
		if inside, ok := strings.CutPrefix(path, module); ok && !strings.HasPrefix(inside, "test") && !strings.HasPrefix(inside, "examples") {
			paths = append(paths, path)
		}
	}
	return paths
}

func (tr *tree) parse(path string) (files []*ast.File) {
	l := tr.listings[path]
	for _, name := range slices.Concat(l.GoFiles, l.CgoFiles) {
		file, err := parser.ParseFile(tr.files, filepath.Join(l.Dir, name), nil, parser.SkipObjectResolution)
		if err != nil {
			tr.t.Fatal(err)
		}
		files = append(files, file)
	}
	return files
}

// Import takes a package from the compiler's output, or from its source if there is none.
func (tr *tree) Import(path string) (*types.Package, error) {
	if path == "unsafe" || tr.listings[path].Export != "" {
		return tr.compiled.Import(path)
	}
	config := types.Config{Importer: tr, IgnoreFuncBodies: true, FakeImportC: true, Error: func(error) {}}
	pkg, err := config.Check(path, tr.files, tr.parse(path), nil)
	if !strings.HasPrefix(path, module) {
		err = nil // C's types are unknown, but the names that we use are there
	}
	return pkg, err
}
