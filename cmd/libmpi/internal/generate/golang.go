package main

import (
	"bytes"
	"fmt"
	"go/format"
	"path/filepath"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/table"
)

const (
	goNotice = "// Code generated from the table of MPI. DO NOT EDIT.\n\n"
	internal = "github.com/goclust/goclust/cmd/libmpi/internal/"
)

// camel turns MPI_Comm_rank into CommRank, and MPI_ANY_TAG into AnyTag.
func camel(name string) (joined string) {
	for _, word := range strings.Split(name, "_")[1:] {
		joined += strings.ToUpper(word[:1]) + strings.ToLower(word[1:])
	}
	return joined
}

// goName begins the name of a handle with its kind, as in DatatypeInt and OpSum.
func goName(c table.Constant) string {
	name := camel(c.Name)
	if c.Kind.Class() == table.Handle && !strings.HasPrefix(name, string(c.Kind)) {
		return string(c.Kind) + name
	}
	return name
}

func (files outputs) addGo(path string, source *bytes.Buffer) (err error) {
	if files[path], err = format.Source(source.Bytes()); err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	return nil
}

func (s standard) goConstants(files outputs) error {
	var values, names bytes.Buffer
	named := map[string]bool{}
	for _, c := range s.constants {
		value, typ := c.Values[table.MPICH], ""
		if value == "" || c.Kind == "tools" || c.Kind.Class() == table.Opaque {
			continue
		}
		if c.Kind.Class() == table.Handle {
			typ = "Handle"
		}
		fmt.Fprintf(&values, "%s %s = %s\n", goName(c), typ, value)
		if (c.Kind == "Datatype" || c.Kind == "Op" || c.Kind == "ErrorCode") && !named[value] {
			fmt.Fprintf(&names, "%s: %q,\n", goName(c), c.Name)
			named[value] = true
		}
	}
	var source bytes.Buffer
	fmt.Fprintf(&source, "%spackage abi\n\n// The constants of MPI.\nconst (\n%s)\n\n", goNotice, &values)
	fmt.Fprintf(&source, "// Names has those of the predefined datatypes, operations and error classes.\nvar Names = map[Handle]string{\n%s}\n", &names)
	return files.addGo("internal/abi/constants.go", &source)
}

// goEntries writes, for each package of calls, what leads from a front to its functions.
func (s standard) goEntries(files outputs) error {
	functions, err := implementations()
	if err != nil {
		return err
	}
	entries := map[string]string{}
	for _, c := range s.calls {
		if c.Name == "MPIX_Grequest_start" {
			continue // mpiGrequestStart is for the standard's call of that name
		}
		if f, covered := functions[camel(c.Name)]; covered {
			entries[f.folder] += goEntry(c, f)
			delete(functions, camel(c.Name))
		}
	}
	for name, f := range functions {
		return fmt.Errorf("%s has mpi%s, which is no call in the table", f.folder, name)
	}
	for folder, body := range entries {
		var source bytes.Buffer
		fmt.Fprintf(&source, "%spackage %s\n\nimport (\n%q\n%q\n)\n\n", goNotice, filepath.Base(folder), internal+"abi", internal+"object")
		fmt.Fprintf(&source, "func init() {\n%s}\n", body)
		if err := files.addGo(filepath.Join(folder, "entries.go"), &source); err != nil {
			return err
		}
	}
	return nil
}
