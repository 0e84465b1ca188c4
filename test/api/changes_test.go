//go:build api

package api

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"slices"
	"testing"
)

func describeSource(t *testing.T, source string) []string {
	t.Helper()
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "p.go", "package p; "+source, 0)
	if err != nil {
		t.Fatal(err)
	}
	pkg, err := new(types.Config).Check("p", files, []*ast.File{file}, nil)
	if err != nil {
		t.Fatal(err)
	}
	return describe(pkg, nil)
}

func TestABreakingChangeLosesALine(t *testing.T) {
	for _, c := range []struct {
		before, after string
		breaks        bool
	}{
		{"func F(a int, f func(b byte)) {}", "func F(x int, g func(y uint8)) {}", false},
		{"type T struct{ A int }", "type T struct{ A, B, c int }; func (T) M() {}", false},
		{"type T struct{ A int }", "type T = t; type t struct{ A int }", false},
		{"func F(int) {}", "func F(int, ...int) {}", true},
		{"func F([]int) {}", "func F(...int) {}", true},
		{"func F() {}", "func F() error { return nil }", true},
		{"func F[T any]() {}", "func F[T comparable]() {}", true},
		{"const A = 1", "const A = 2", true},
		{"const A = 1", "const A int = 1", true},
		{"var C chan int", "var C <-chan int", true},
		{"type T struct{ A int }", "type T struct{ A int64 }", true},
		{"type T struct{ A int }", "type T struct{ A int; b []int }", true},
		{"type T struct{ A int `json:\"a\"` }", "type T struct{ A int `json:\"b\"` }", true},
		{"type T struct{ u }; type u struct{ A int }", "type T struct{ u }; type u struct{}", true},
		{"type T int; func (T) M() {}", "type T int; func (*T) M() {}", true},
		{"type I interface{ A() }", "type I interface{ A(); B() }", true},
		{"type C interface{ ~int | string }", "type C interface{ int | string }", true},
		{"type T = t; type t struct{ A int }", "type T = t; type t struct{}", true},
		{"var V *t; type t struct{ A int }", "var V *t; type t struct{}", true},
	} {
		before, after := describeSource(t, c.before), describeSource(t, c.after)
		if lost := slices.ContainsFunc(before, func(line string) bool { return !slices.Contains(after, line) }); lost != c.breaks {
			t.Errorf("%+v: %q becomes %q", c, before, after)
		}
	}
}
