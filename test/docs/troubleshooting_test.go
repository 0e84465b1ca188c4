// Package docs holds the manual to the code.
package docs

import (
	"go/scanner"
	"go/token"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"
)

// productStrings returns the string literals of the code that users run.
func productStrings(t *testing.T, root fs.FS) (texts []string) {
	err := fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && slices.Contains([]string{".git", "bin", "examples", "test", "testdata"}, entry.Name()):
			return fs.SkipDir
		case !strings.HasSuffix(path, ".go") || strings.HasSuffix(path, "_test.go"):
			return nil
		}
		source, err := fs.ReadFile(root, path)
		var s scanner.Scanner
		s.Init(token.NewFileSet().AddFile(path, -1, len(source)), source, nil, 0)
		for _, kind, literal := s.Scan(); kind != token.EOF; _, kind, literal = s.Scan() {
			if text, err := strconv.Unquote(literal); kind == token.STRING && err == nil {
				texts = append(texts, text)
			}
		}
		return err
	})
	if err != nil {
		t.Fatal(err)
	}
	return texts
}

func TestQuotedMessagesAreInTheSource(t *testing.T) {
	root := os.DirFS("../..")
	page, err := fs.ReadFile(root, "docs/troubleshooting.md")
	if err != nil {
		t.Fatal(err)
	}
	texts := productStrings(t, root)
	firstCells := regexp.MustCompile("(?m)^\\| `(.*?)` \\|").FindAllStringSubmatch(string(page), -1)
	if len(firstCells) == 0 {
		t.Fatal("the page quotes no message")
	}
	for _, cell := range firstCells {
		for message := range strings.SplitSeq(cell[1], "`, `") {
			pattern := regexp.MustCompile(strings.ReplaceAll(regexp.QuoteMeta(message), "…", "%.+"))
			if !slices.ContainsFunc(texts, pattern.MatchString) {
				t.Errorf("no message says %q; update docs/troubleshooting.md", message)
			}
		}
	}
}
