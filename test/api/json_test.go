//go:build api

package api

import (
	"cmp"
	"go/ast"
	"go/types"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/apirecord"
)

// Each command has a file of its name, and prints --json through a json.Encoder.
func TestJSONIsAsRecorded(t *testing.T) {
	const path = module + "cmd/goclust"
	tr := loadTree(t)
	files, w := tr.parse(path), jsonWalker{t: t, info: types.Info{Types: map[ast.Expr]types.TypeAndValue{}, Uses: map[*ast.Ident]types.Object{}}}
	if _, err := (&types.Config{Importer: tr}).Check(path, tr.files, files, &w.info); err != nil {
		t.Fatal(err)
	}
	for _, w.file = range files {
		name := filepath.Base(tr.files.File(w.file.Pos()).Name())
		command := "goclust " + strings.ReplaceAll(strings.TrimSuffix(name, ".go"), "_", " ") + " --json "
		for node := range ast.Preorder(w.file) {
			if call, ok := node.(*ast.CallExpr); ok && w.callee(call) == "(*encoding/json.Encoder).Encode" {
				w.expression(command, call.Args[0])
			}
		}
	}
	apirecord.Check(t, "json.txt", w.lines)
}

// A jsonWalker lists the fields that an expression in a file is encoded with.
type jsonWalker struct {
	t     *testing.T
	info  types.Info
	file  *ast.File
	lines []string
}

func (w *jsonWalker) callee(call *ast.CallExpr) string {
	if selector, ok := call.Fun.(*ast.SelectorExpr); ok {
		if f, ok := w.info.Uses[selector.Sel].(*types.Func); ok {
			return f.FullName()
		}
	}
	return ""
}

// expression goes by the type, except that a map's keys are in the literal that makes it.
func (w *jsonWalker) expression(path string, e ast.Expr) {
	t := w.info.TypeOf(e)
	if slice, ok := t.(*types.Slice); ok {
		path, t = path+"[]", slice.Elem()
	}
	if _, ok := t.(*types.Map); !ok {
		w.value(path, t)
		return
	}
	literal := w.literalOf(e)
	if literal == nil {
		w.t.Fatalf("the keys of %s are not in a literal; encode a struct", path)
	}
	for _, element := range literal.Elts {
		pair := element.(*ast.KeyValueExpr)
		w.expression(path+"."+strings.Trim(w.info.Types[pair.Key].Value.ExactString(), `"`), pair.Value)
	}
}

// literalOf follows a call to what it returns, and a variable to what is put in it.
func (w *jsonWalker) literalOf(e ast.Expr) *ast.CompositeLit {
	switch e := e.(type) {
	case *ast.CompositeLit:
		return e
	case *ast.CallExpr:
		if types.ExprString(e.Fun) == "append" {
			return w.literalOf(e.Args[1])
		}
		for _, declaration := range w.file.Decls {
			if f, ok := declaration.(*ast.FuncDecl); ok && f.Name.Name == types.ExprString(e.Fun) {
				return w.literalOf(f.Body.List[len(f.Body.List)-1].(*ast.ReturnStmt).Results[0])
			}
		}
	case *ast.Ident:
		for node := range ast.Preorder(w.file) {
			if assign, ok := node.(*ast.AssignStmt); ok {
				if target, ok := assign.Lhs[0].(*ast.Ident); ok && w.info.Uses[target] == w.info.Uses[e] {
					return w.literalOf(assign.Rhs[0])
				}
			}
		}
	}
	return nil
}

func (w *jsonWalker) value(path string, t types.Type) {
	if method, _, _ := types.LookupFieldOrMethod(t, true, nil, "MarshalText"); method != nil {
		w.lines = append(w.lines, path+" is a string")
		return
	}
	switch t := t.Underlying().(type) {
	case *types.Pointer:
		w.value(path, t.Elem())
	case *types.Slice:
		w.value(path+"[]", t.Elem())
	case *types.Map:
		w.value(path+".*", t.Elem())
	case *types.Struct:
		for i := range t.NumFields() {
			field := t.Field(i)
			if name, _, _ := strings.Cut(reflect.StructTag(t.Tag(i)).Get("json"), ","); field.Embedded() && name == "" {
				w.value(path, field.Type())
			} else if field.Exported() && name != "-" {
				w.value(path+"."+cmp.Or(name, field.Name()), field.Type())
			}
		}
	case *types.Basic:
		kind := map[types.BasicInfo]string{types.IsBoolean: "a boolean", types.IsString: "a string", types.IsInteger: "an integer", types.IsFloat: "a number"}
		w.lines = append(w.lines, path+" is "+kind[t.Info()&^(types.IsUnsigned|types.IsUntyped)])
	default:
		w.t.Fatalf("%s is a %v, whose JSON cannot be told from its type", path, t)
	}
}
