//go:build api

package api

import (
	"fmt"
	"go/types"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/apirecord"
)

func isInternal(path string) bool { return slices.Contains(strings.Split(path, "/"), "internal") }

func TestGoAPIIsAsRecorded(t *testing.T) {
	tr := loadTree(t)
	var public []*types.Package
	for _, path := range slices.Sorted(slices.Values(tr.product())) {
		if !isInternal(path) && tr.listings[path].Name != "main" {
			pkg, err := tr.Import(path)
			if err != nil {
				t.Fatal(err)
			}
			public = append(public, pkg)
		}
	}
	// A package that has gone has a file, and no features.
	records := map[string][]string{}
	files, _ := filepath.Glob("../../api/go/*.txt")
	for _, file := range files {
		records[filepath.Base(file)] = nil
	}
	for _, pkg := range public {
		records[strings.ReplaceAll(strings.TrimPrefix(pkg.Path(), module), "/", "-")+".txt"] = describe(pkg, public)
	}
	for name, features := range records {
		apirecord.Check(t, "go/"+name, features)
	}
}

// A describer writes a line for each thing that a user's code can depend on, as
// Go's own api folder does. The names of parameters are not among them.
type describer struct {
	pkg     *types.Package
	aliases map[*types.TypeName]*types.TypeName // the public names of internal types
	seen    map[*types.TypeName]bool
	lines   []string
}

func describe(pkg *types.Package, public []*types.Package) []string {
	d := describer{pkg: pkg, aliases: map[*types.TypeName]*types.TypeName{}, seen: map[*types.TypeName]bool{}}
	for _, p := range append(slices.Clone(public), pkg) {
		for _, object := range exported(p) {
			alias, isType := object.(*types.TypeName)
			if named, ok := types.Unalias(object.Type()).(*types.Named); ok && isType && alias.IsAlias() && isHidden(named.Obj()) {
				d.aliases[named.Obj()] = alias
			}
		}
	}
	d.add("package %s", pkg.Path())
	for _, object := range exported(pkg) {
		switch object := object.(type) {
		case *types.Const:
			d.add("const %s %s = %s", object.Name(), d.spell(object.Type()), object.Val().ExactString())
		case *types.Var:
			d.add("var %s %s", object.Name(), d.spell(object.Type()))
		case *types.Func:
			d.add("func %s%s", object.Name(), d.signature(object.Signature()))
		case *types.TypeName:
			if spelt := d.spell(object.Type()); spelt != object.Name() {
				d.add("type %s = %s", object.Name(), spelt)
			} else {
				d.describeType(spelt, types.Unalias(object.Type()).(*types.Named))
			}
		}
	}
	return d.lines
}

func exported(pkg *types.Package) (objects []types.Object) {
	for _, name := range pkg.Scope().Names() {
		if object := pkg.Scope().Lookup(name); object.Exported() {
			objects = append(objects, object)
		}
	}
	return objects
}

// isHidden reports whether users cannot write a type's own name.
func isHidden(name *types.TypeName) bool {
	return name.Pkg() != nil && (!name.Exported() || isInternal(name.Pkg().Path()))
}

func (d *describer) add(format string, args ...any) {
	d.lines = append(d.lines, fmt.Sprintf(format, args...))
}

func (d *describer) describeType(name string, t *types.Named) {
	d.add("type %s%s %s", name, d.typeParams(t.TypeParams()), d.underlying(t))
	if types.IsInterface(t) {
		return
	}
	if s, ok := t.Underlying().(*types.Struct); ok {
		if types.Comparable(t) {
			d.add("type %s is comparable", name)
		}
		d.describeFields(name, s)
	}
	ofValue := types.NewMethodSet(t)
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if m := method.Obj(); m.Exported() && ofValue.Lookup(nil, m.Name()) != nil {
			d.add("type %s has method %s%s", name, m.Name(), d.signature(m.(*types.Func).Signature()))
		} else if m.Exported() {
			d.add("type %s has pointer method %s%s", name, m.Name(), d.signature(m.(*types.Func).Signature()))
		}
	}
}

func (d *describer) underlying(t *types.Named) string {
	if _, ok := t.Underlying().(*types.Struct); ok {
		return "struct" // it may gain fields
	}
	return d.spell(t.Underlying())
}

func (d *describer) describeFields(name string, s *types.Struct) {
	for i := range s.NumFields() {
		field := s.Field(i)
		if field.Exported() {
			d.add("type %s has field %s %s", name, field.Name(), d.spell(field.Type()))
		}
		if field.Exported() && s.Tag(i) != "" {
			d.add("type %s has field %s tagged %s", name, field.Name(), s.Tag(i))
		}
		if inner, ok := pointee(field.Type()).Underlying().(*types.Struct); ok && field.Embedded() && inner != s {
			d.describeFields(name, inner)
		}
	}
}

func pointee(t types.Type) types.Type {
	if p, ok := t.Underlying().(*types.Pointer); ok {
		return p.Elem()
	}
	return t
}

func (d *describer) spell(t types.Type) string {
	switch t := types.Unalias(t).(type) {
	case *types.Named:
		return d.name(t) + enclose("[", mapped(slices.Collect(t.TypeArgs().Types()), d.spell), "]")
	case *types.Basic:
		return types.Typ[t.Kind()].String() // byte is uint8
	case *types.Pointer:
		return "*" + d.spell(t.Elem())
	case *types.Slice:
		return "[]" + d.spell(t.Elem())
	case *types.Array:
		return fmt.Sprintf("[%d]%s", t.Len(), d.spell(t.Elem()))
	case *types.Map:
		return "map[" + d.spell(t.Key()) + "]" + d.spell(t.Elem())
	case *types.Chan:
		return map[types.ChanDir]string{types.SendRecv: "chan ", types.SendOnly: "chan<- ", types.RecvOnly: "<-chan "}[t.Dir()] + d.spell(t.Elem())
	case *types.Signature:
		return "func" + d.signature(t)
	case *types.Union:
		return strings.Join(mapped(slices.Collect(t.Terms()), func(term *types.Term) string {
			if term.Tilde() {
				return "~" + d.spell(term.Type())
			}
			return d.spell(term.Type())
		}), " | ")
	case *types.Interface:
		return d.wholeInterface(t)
	default:
		return types.TypeString(t, (*types.Package).Name)
	}
}

// wholeInterface is one line, since a new method would break users' own types.
func (d *describer) wholeInterface(t *types.Interface) string {
	if t.Empty() {
		return "any"
	}
	parts := mapped(slices.Collect(t.Methods()), func(m *types.Func) string { return m.Name() + d.signature(m.Signature()) })
	for embedded := range t.EmbeddedTypes() {
		if i, ok := embedded.Underlying().(*types.Interface); !ok || !i.IsMethodSet() {
			parts = append(parts, d.spell(embedded))
		}
	}
	return "interface { " + strings.Join(parts, "; ") + " }"
}

// name also describes a hidden type that has no public name, since users reach it all the same.
func (d *describer) name(t *types.Named) string {
	object := t.Obj()
	if alias := d.aliases[object]; alias != nil {
		object = alias
	}
	name := object.Name()
	if object.Pkg() != nil && object.Pkg() != d.pkg {
		name = object.Pkg().Name() + "." + name
	}
	if isHidden(object) && !d.seen[object] {
		d.seen[object] = true
		d.describeType(name, t.Origin())
	}
	return name
}

func (d *describer) signature(s *types.Signature) string {
	spell := func(list *types.Tuple) []string {
		return mapped(slices.Collect(list.Variables()), func(v *types.Var) string { return d.spell(v.Type()) })
	}
	params, results := spell(s.Params()), spell(s.Results())
	if s.Variadic() {
		last := len(params) - 1
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := d.typeParams(s.TypeParams()) + "(" + strings.Join(params, ", ") + ")"
	if len(results) == 1 {
		return text + " " + results[0]
	}
	return text + enclose(" (", results, ")")
}

func (d *describer) typeParams(list *types.TypeParamList) string {
	return enclose("[", mapped(slices.Collect(list.TypeParams()), func(p *types.TypeParam) string {
		return p.Obj().Name() + " " + d.spell(p.Constraint())
	}), "]")
}

func enclose(left string, items []string, right string) string {
	if len(items) == 0 {
		return ""
	}
	return left + strings.Join(items, ", ") + right
}

func mapped[T any](items []T, f func(T) string) (texts []string) {
	for _, item := range items {
		texts = append(texts, f(item))
	}
	return texts
}
