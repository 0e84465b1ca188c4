package main

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/table"
)

// integerAddresses are the calls older than MPI_ADDRESS_KIND, whose addresses are INTEGERs.
var integerAddresses = []string{
	"MPI_Address", "MPI_Type_extent", "MPI_Type_lb", "MPI_Type_ub", "MPI_Type_hvector", "MPI_Type_hindexed", "MPI_Type_struct",
}

// fortranCalls returns the calls that Fortran has.
func (s standard) fortranCalls() []table.Call {
	onlyC := func(p table.Param) bool {
		return strings.HasPrefix(string(p.Kind), "MPIX_") && p.Kind != "MPIX_Stream"
	}
	return slices.DeleteFunc(slices.Clone(s.calls), func(c table.Call) bool {
		return c.Chapter == "tools" || c.Chapter == "conversions" || slices.ContainsFunc(c.Params, onlyC)
	})
}

func hasParam(c table.Call, name string) bool {
	return slices.ContainsFunc(c.Params, func(p table.Param) bool { return p.Name == name })
}

// fortranParams returns those before ierror. A Fortran program has no argc and argv to pass.
func fortranParams(c table.Call) []table.Param {
	return slices.DeleteFunc(slices.Clone(c.Params), func(p table.Param) bool {
		return p.LargeOnly || hasParam(c, "argc") && (p.Name == "argc" || p.Name == "argv")
	})
}

// fortranKind returns the kind that Fortran gives p.
func fortranKind(c table.Call, p table.Param) table.Kind {
	if p.Kind == "Aint" && slices.Contains(integerAddresses, c.Name) {
		return "int"
	}
	return p.Kind
}

// hasPointerForm reports whether c has a twin, named _cptr, whose address is a TYPE(C_PTR).
func hasPointerForm(c table.Call) bool {
	return slices.ContainsFunc(c.Params, func(p table.Param) bool { return p.Kind == "address" })
}

// conversion is the C that passes one of Fortran's arguments to the core. In each part, @
// stands for the parameter's name. front/fortran.h has the functions that they use.
type conversion struct{ before, word, after string }

func convert(c table.Call, p table.Param) conversion {
	switch class := p.Kind.Class(); {
	case p.Kind == "string":
		return convertText(c, p)
	case p.Kind == "strings" || p.Kind == "stringses":
		return conversion{word: "0"} // only for spawning, which is not covered
	case p.Kind == "buffer" || p.Kind == "memory":
		return conversion{word: "c_buffer(@)"}
	case p.Kind == "weight":
		return conversion{word: "c_weights(@)"}
	case class == table.Status:
		return conversion{word: "c_status(@)"}
	case p.Kind == "detached":
		return conversion{before: "void *c_@;", word: "&c_@"} // the standard leaves Fortran's alone
	case strings.HasPrefix(string(p.Kind), "attribute") && p.Out:
		return conversion{"MPI_Aint c_@ = 0;", "&c_@", "*@ = c_@;"}
	case strings.HasPrefix(string(p.Kind), "attribute"):
		return conversion{word: "*@"}
	case class == table.Address || class == table.Callback:
		return conversion{word: "@"}
	}
	return convertInteger(c, p)
}

func convertText(c table.Call, p table.Param) conversion {
	switch {
	case !p.Out && c.Chapter == "info":
		return conversion{"char *c_@ = c_word(@, @_length);", "c_@", "free(c_@);"}
	case !p.Out:
		return conversion{"char *c_@ = c_text(@, @_length);", "c_@", "free(c_@);"}
	}
	filled, store := "code == MPI_SUCCESS", "set_text(@, @_length, c_@);"
	if hasParam(c, "flag") {
		filled += " && *flag"
	}
	if hasParam(c, "buflen") {
		filled += " && room_for_text"
	}
	if hasParam(c, "resultlen") {
		store = "*resultlen = " + store
	}
	return conversion{"char c_@[LONGEST_TEXT + 1];", "c_@", fmt.Sprintf("if (%s) %s", filled, store)}
}

func convertInteger(c table.Call, p table.Param) conversion {
	narrowed := fortranKind(c, p) != p.Kind
	switch {
	case narrowed && p.Array:
		return conversion{fmt.Sprintf("MPI_Aint *c_@ = c_addresses(@, *%s);", p.Length), "c_@", "free(c_@);"}
	case narrowed && p.Out:
		return conversion{"MPI_Aint c_@ = 0;", "&c_@", "*@ = c_@ == (MPI_Fint)c_@ ? c_@ : MPI_UNDEFINED;"}

	// Only the indices of requests count from 1. They are results even if a request has failed.
	case c.Chapter == "requests" && p.Name == "indx":
		return conversion{"int c_@ = MPI_UNDEFINED;", "&c_@", "*@ = c_@ == MPI_UNDEFINED ? c_@ : c_@ + 1;"}
	case c.Chapter == "requests" && p.Name == "outcount":
		return conversion{"int c_@ = MPI_UNDEFINED;", "&c_@", "*@ = c_@;"}
	case c.Chapter == "requests" && p.Name == "indices":
		return conversion{word: "@", after: "for (int i = 0; i < c_outcount; i++) @[i]++;"}

	// C's buflen counts the null that ends a text, and its valuelen does not.
	case p.Name == "buflen":
		return conversion{"int room_for_text = *@ > 0;\n    int c_@ = text_room(*@) + room_for_text;", "&c_@", "if (code == MPI_SUCCESS && *flag) *@ = c_@ - 1;"}
	case p.Name == "valuelen" && !p.Out:
		return conversion{word: "text_room(*@)"}

	case p.Array || p.Out:
		return conversion{word: "@"}
	case p.Kind == "Keyval":
		return conversion{word: "c_keyval(*@)"}
	}
	return conversion{word: "*@"}
}

// referent returns the C type of what Fortran passes by reference.
func referent(k table.Kind) string {
	switch class := k.Class(); {
	case k == "attribute":
		return "MPI_Aint"
	case k == "attribute32" || class == table.Handle || class == table.Status:
		return "MPI_Fint"
	case class == table.Callback:
		return "void"
	}
	return k.CType(false)
}

// subroutine writes the C function that is c in Fortran.
func subroutine(w *bytes.Buffer, c table.Call) {
	var params, lengths []string
	var before, after string
	words := map[string]string{}
	for _, p := range fortranParams(c) {
		params = append(params, referent(fortranKind(c, p))+" *"+p.Name)
		if p.Kind == "string" {
			lengths = append(lengths, "text_length "+p.Name+"_length")
		}
		named, how := strings.NewReplacer("@", p.Name).Replace, convert(c, p)
		words[p.Name] = named(how.word)
		before += statement(named(how.before))
		after += statement(named(how.after))
	}
	word := func(p table.Param) string { return cmp.Or(words[p.Name], "0") }
	name := strings.ToLower(c.Name)
	params = slices.Concat(params, []string{"MPI_Fint *ierror"}, lengths)
	fmt.Fprintf(w, "\nvoid p%s_(%s) {\n", name, strings.Join(params, ", "))
	fmt.Fprintf(w, "%s%s%s    *ierror = code;\n}\n", before, fortranCall(c, word), after)
	fmt.Fprintf(w, "MANGLINGS(%s, %s);\n", name, strings.ToUpper(name))
	if hasPointerForm(c) {
		fmt.Fprintf(w, "POINTER_FORM(%s, %s);\n", name, strings.ToUpper(name))
	}
}

// fortranCall returns the statement that makes c, and leaves its error code in "code". It
// enters the core itself, so that the core sees Fortran's caller, and tells it the language.
func fortranCall(c table.Call, word func(table.Param) string) string {
	if !c.Front {
		return enterAs("FROM_FORTRAN", table.Form{Call: c}, word)
	}
	var words []string
	for _, p := range c.Params {
		words = append(words, word(p))
	}
	return statement(fmt.Sprintf("int code = P%s(%s);", c.Name, strings.Join(words, ", ")))
}

func statement(c string) string {
	if c == "" {
		return ""
	}
	return "    " + c + "\n"
}

// irregular reports whether c is one of those in front/fortran_local.c.
func irregular(c table.Call) bool { return c.Result != "" || c.Variadic || c.Name == "MPI_Address" }

// fortranFront writes the library of mpif.h and module mpi.
func (s standard) fortranFront(files outputs) error {
	var w bytes.Buffer
	w.WriteString(cNotice + "#include \"fortran.h\"\n#include \"fortran_via.h\"\n\nstatic int c_keyval(int keyval) {\n    switch (keyval) {\n")
	for _, c := range s.constants {
		if predefinedKey(c) {
			fmt.Fprintf(&w, "    case %s + 1: return %[1]s;\n", c.Name)
		}
	}
	w.WriteString("    }\n    return keyval;\n}\n")
	for _, c := range s.fortranCalls() {
		if !irregular(c) {
			subroutine(&w, c)
		}
		fmt.Fprintf(&w, "REFUSE_F08(%s, %s);\n", c.Name, strings.ToLower(c.Name))
	}
	files["src/fortran.c"] = w.Bytes()
	return nil
}

// predefinedKey reports whether c is a key such as MPI_TAG_UB, which MPICH numbers one higher in Fortran.
func predefinedKey(c table.Constant) bool {
	return c.Kind == "Keyval" && c.Name != "MPI_KEYVAL_INVALID"
}
