package main

import (
	"bytes"
	"fmt"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/table"
)

const cNotice = "/* Generated from the table of MPI. Do not edit. */\n"

// enter returns the C statement that hands a call to the core, and leaves its error code
// in "code". word gives the expression for a parameter in MPICH's ABI.
func enter(f table.Form, word func(table.Param) string) string {
	if f.Wide {
		return enterAs("1", f, word)
	}
	return enterAs("0", f, word)
}

// enterAs is enter with the form that struct entry is to have.
func enterAs(form string, f table.Form, word func(table.Param) string) string {
	words := []string{}
	for _, p := range f.Params {
		if !f.Has(p) {
			words = append(words, "0")
			continue
		}
		words = append(words, "(intptr_t)"+word(p))
		if p.Kind.Class() == table.Callback {
			words = append(words, "(intptr_t)via_"+strings.TrimPrefix(p.Kind.CType(f.Wide), "MPI_"))
		}
	}
	owner := -1
	if i := f.Owner(); i >= 0 && !f.Params[i].Out {
		owner = f.Slot(i)
	}
	return fmt.Sprintf("    ENTER(code, %q, %s, %d, %d, %s);\n", f.Symbol(), form, owner, len(words), strings.Join(words, ", "))
}

// define writes a call as its profiling name, of which its usual name is a weak alias.
func define(c *bytes.Buffer, f table.Form, body string) {
	fmt.Fprintf(c, "\n%s {\n%s}\nALIAS(%s);\n", f.Prototype("P"), body, f.Symbol())
}

// mpichFront writes the front whose ABI is the core's own, so that it translates nothing.
func (s standard) mpichFront(files outputs) error {
	var c bytes.Buffer
	c.WriteString(cNotice + "#include \"mpich_via.h\"\n")
	for _, f := range table.Forms(s.calls) {
		if !f.Front {
			define(&c, f, enter(f, func(p table.Param) string { return p.Name })+"    return code;\n")
		}
	}
	files["src/mpich.c"] = c.Bytes()
	return nil
}
