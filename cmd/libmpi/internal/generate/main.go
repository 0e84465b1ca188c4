// Command generate writes the parts of the MPI library that follow from its table. It
// runs in cmd/libmpi. With no argument it writes the Go files, which are committed.
// With a folder, it writes the headers and the sources of the fronts there.
package main

import (
	"bytes"
	"log"
	"os"
	"path/filepath"

	"github.com/goclust/goclust/cmd/libmpi/internal/table"
)

// standard is the table.
type standard struct {
	calls     []table.Call
	constants []table.Constant
}

// outputs holds texts by the paths of their files.
type outputs map[string][]byte

func main() {
	log.SetFlags(0)
	if err := run(os.Args[1:]); err != nil {
		log.Fatal("generate: ", err)
	}
}

func run(args []string) (err error) {
	var s standard
	if s.calls, err = table.Calls(); err != nil {
		return err
	}
	if s.constants, err = table.Constants(); err != nil {
		return err
	}
	dir, writers := ".", []func(outputs) error{s.goConstants, s.goEntries}
	if len(args) > 0 {
		dir, writers = args[0], []func(outputs) error{s.headers, s.mpichFront, s.standardFront, s.fortranFront, s.fortranHeaders}
	}
	files := outputs{}
	for _, write := range writers {
		if err := write(files); err != nil {
			return err
		}
	}
	return files.save(dir)
}

// save leaves alone a file that would not change, so that make does not compile it again.
func (files outputs) save(dir string) error {
	for name, text := range files {
		path := filepath.Join(dir, name)
		if old, err := os.ReadFile(path); err == nil && bytes.Equal(old, text) {
			continue
		}
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, text, 0o666); err != nil {
			return err
		}
	}
	return nil
}
