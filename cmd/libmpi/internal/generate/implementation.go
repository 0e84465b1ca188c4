package main

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"path/filepath"
	"strings"
)

// implementation is a function such as mpiSend.
type implementation struct {
	folder   string
	results  int // before any error
	fallible bool
}

// implementations returns them all, by the rest of their names.
func implementations() (map[string]implementation, error) {
	sources, err := filepath.Glob("internal/calls/*/*.go")
	if err != nil {
		return nil, err
	}
	found := map[string]implementation{}
	for _, path := range sources {
		file, err := parser.ParseFile(token.NewFileSet(), path, nil, parser.SkipObjectResolution)
		if err != nil {
			return nil, err
		}
		for _, declaration := range file.Decls {
			f, ok := declaration.(*ast.FuncDecl)
			if !ok || !strings.HasPrefix(f.Name.Name, "mpi") || !token.IsExported(f.Name.Name[3:]) {
				continue
			}
			i := implementation{folder: filepath.Dir(path), results: f.Type.Results.NumFields()}
			if i.results > 0 && types.ExprString(f.Type.Results.List[len(f.Type.Results.List)-1].Type) == "error" {
				i.results, i.fallible = i.results-1, true
			}
			found[f.Name.Name[3:]] = i
		}
	}
	return found, nil
}
