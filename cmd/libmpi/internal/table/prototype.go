package table

import (
	"cmp"
	"fmt"
	"strings"
)

// Prototype returns f's declaration in C, with a prefix such as "P" before its name.
func (f Form) Prototype(prefix string) string {
	var params []string
	for _, p := range f.Params {
		if f.Has(p) {
			params = append(params, p.declaration(f.Wide))
		}
	}
	if f.Variadic {
		params = append(params, "...")
	}
	return fmt.Sprintf("%s%s%s(%s)", f.resultType(), prefix, f.Symbol(), cmp.Or(strings.Join(params, ", "), "void"))
}

func (f Form) resultType() string {
	switch f.Result {
	case "":
		return "int "
	case "double":
		return "double "
	case "pointer":
		return "void *"
	}
	return f.Result.CType(false) + " "
}

func (p Param) declaration(wide bool) string {
	typ, constant := p.Kind.CType(wide), "const "
	if p.Out {
		constant = ""
	}
	switch {
	case p.Kind == "triplet":
		return "int " + p.Name + "[][3]"
	case p.Kind == "strings":
		return "char *" + p.Name + "[]"
	case p.Kind == "stringses":
		return "char **" + p.Name + "[]"
	case p.Kind == "argv":
		return "char ***" + p.Name
	case p.Array && p.Kind != "Status" && p.Kind != "weight": // compilers warn of their special values as arrays
		return constant + typ + " " + p.Name + "[]"
	case p.Kind == "buffer" || p.Kind == "string" || p.Kind == "Status" || p.Kind == "weight" || p.Kind == "F08_status":
		return constant + typ + " *" + p.Name
	case p.Out || p.Kind.Class() == Address || p.Kind.Class() == Callback:
		return typ + " *" + p.Name
	}
	return typ + " " + p.Name
}
