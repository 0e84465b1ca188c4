package main

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/table"
)

// translated are the kinds whose values differ between the ABIs.
var translated = slices.Concat(table.Handles, table.Enumerations)

// standardFront writes the front for the standard ABI, which translates to MPICH's and back.
func (s standard) standardFront(files outputs) error {
	var c bytes.Buffer
	c.WriteString(cNotice + "#include \"core.h\"\n#include \"mpi.h\"\n\n/* No constant has this value in MPICH's ABI. */\n#define INVALID (-0x7ffffff0)\n")
	for _, kind := range translated {
		s.translators(&c, kind)
	}
	for _, k := range s.constants {
		if strings.HasPrefix(k.Name, "MPI_MODE_NO") {
			fmt.Fprintf(&c, "#define CORE_%s %s\n", k.Name, k.Values[table.MPICH])
		}
	}
	c.WriteString("\n#include \"standard_translate.h\"\n#include \"standard_via.h\"\n")
	for _, f := range table.Forms(s.calls) {
		if f.Front {
			continue
		}
		t := translation{Form: f}
		call := enter(f, t.word)
		if t.after != "" {
			t.after = "    if (code == MPI_SUCCESS) {\n" + t.after + "    }\n"
		}
		define(&c, f, t.before+call+t.always+t.after+"    return ErrorCode_out(code);\n")
	}
	files["src/standard.c"] = c.Bytes()
	return nil
}

// translators writes the functions that take a kind's values in to the core, and out again.
func (s standard) translators(c *bytes.Buffer, kind table.Kind) {
	var in, invalid, out string
	standard, core := map[string]bool{}, map[string]bool{}
	typ := kind.CType(false)
	for _, k := range s.constants {
		theirs, ours := k.Values[table.Standard], k.Values[table.MPICH]
		if k.Kind == kind && theirs != "" && !standard[theirs] {
			in += fmt.Sprintf("    case %s: return %s;\n", theirs, ours)
			out += fmt.Sprintf("    case %s: return %s;\n", ours, k.Name)
			standard[theirs], core[ours] = true, true
		}
	}
	// A value that is wrong in this ABI must not be taken for a constant of the other.
	for _, k := range s.constants {
		if ours := k.Values[table.MPICH]; k.Kind == kind && kind.Class() == table.Integer && core[ours] && !standard[ours] {
			invalid += fmt.Sprintf("    case %s: return INVALID;\n", ours)
			standard[ours] = true
		}
	}
	number := "(uint32_t)"
	if kind.Class() == table.Integer {
		number = ""
	}
	fmt.Fprintf(c, "\nstatic inline int %s_in(%s value) {\n    switch ((intptr_t)value) {\n%s%s    }\n    return (intptr_t)value;\n}\n", kind, typ, in, invalid)
	fmt.Fprintf(c, "\nstatic inline %s %s_out(int value) {\n    switch (%svalue) {\n%s    }\n    return (%[1]s)(intptr_t)%[3]svalue;\n}\n", typ, kind, number, out)
}

// translation is the C around one call of the core.
type translation struct {
	table.Form
	before string
	always string // after it, even if it fails
	after  string // after it has succeeded
}

// word adds the statements that p needs, and returns what the core is given for it.
func (t *translation) word(p table.Param) string {
	name, core := p.Name, "core_"+p.Name
	switch {
	case p.Kind == "buffer" || p.Kind == "memory":
		return "buffer_in(" + name + ")"
	case p.Kind == "detached":
		t.after += fmt.Sprintf("        detached_out(%s);\n", name)
	case p.Out && (p.Kind == "attribute" || p.Kind == "attribute32"):
		t.after += fmt.Sprintf("        if (*flag) attribute_out(%s, %s);\n", t.Params[1].Name, name)
	case t.Name == "MPI_Type_get_contents" && name == "integers":
		t.after += "        contents_out(datatype, integers);\n"
	case name == "assert":
		return "assert_in(assert)"
	case p.Kind == "Status":
		return t.statuses(p)
	case !slices.Contains(translated, p.Kind) || p.Kind == "File":
	case p.Array:
		return t.array(p)
	case p.Out:
		first := "INVALID"
		if p.In {
			first = fmt.Sprintf("%s ? %s_in(*%[1]s) : INVALID", name, p.Kind)
		}
		t.before += fmt.Sprintf("    int %s = %s;\n", core, first)
		t.always += fmt.Sprintf("    if (%s != INVALID) *%s = %s_out(%[1]s);\n", core, name, p.Kind)
		return fmt.Sprintf("(%s ? &%s : 0)", name, core)
	default:
		return fmt.Sprintf("%s_in(%s)", p.Kind, name)
	}
	return name
}

func (t *translation) statuses(p table.Param) string {
	if p.Array {
		t.before += fmt.Sprintf("    SCRATCH(struct core_status, core_%s, %[1]s, %s);\n", p.Name, t.Params[0].Name)
		t.before += fmt.Sprintf("    EACH(%s) status_in(&core_%[1]s[i], &%[1]s[i]);\n", p.Name)
		t.always += fmt.Sprintf("    EACH(%s) status_out(&%[1]s[i], &core_%[1]s[i]);\n", p.Name)
		return "core_" + p.Name
	}
	t.before += fmt.Sprintf("    struct core_status core_%s;\n    if (%[1]s) status_in(&core_%[1]s, %[1]s);\n", p.Name)
	if p.Out {
		t.always += fmt.Sprintf("    if (%s) status_out(%[1]s, &core_%[1]s);\n", p.Name)
	}
	return fmt.Sprintf("(%s ? &core_%[1]s : 0)", p.Name)
}

func (t *translation) array(p table.Param) string {
	length := p.Length
	switch {
	case length == "" && (p.Kind != "Datatype" || !p.In):
		return p.Name // real ranks are the same in both, and no covered call has any other such array
	case length == "" && strings.Contains(t.Name, "eighbor"):
		length = fmt.Sprintf("neighbours(comm, %d)", strings.Count(p.Name, "send"))
	case length == "" && p.Name == "sendtypes":
		length = "sendbuf == MPI_IN_PLACE ? 0 : peers(comm)"
	case length == "":
		length = "peers(comm)"
	}
	first := "INVALID"
	if p.In {
		first = fmt.Sprintf("%s_in(%s[i])", p.Kind, p.Name)
	}
	t.before += fmt.Sprintf("    SCRATCH(int, core_%s, %[1]s, %s);\n    EACH(%[1]s) core_%[1]s[i] = %[3]s;\n", p.Name, length, first)
	if p.Out && (!p.In || p.Kind == "Request") {
		t.always += fmt.Sprintf("    EACH(%s) if (core_%[1]s[i] != INVALID) %[1]s[i] = %s_out(core_%[1]s[i]);\n", p.Name, p.Kind)
	}
	return "core_" + p.Name
}
