package main

import (
	"bytes"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/template"

	"github.com/goclust/goclust/cmd/libmpi/internal/table"
)

// fortranHeaders writes mpif.h, and the source of module mpi.
func (s standard) fortranHeaders(files outputs) error {
	constants, err := s.fortranConstants()
	if err != nil {
		return err
	}
	header := bytes.NewBufferString("! The Fortran interface of goclust's MPI library, in fixed or free form.\n" + constants)
	var interfaces bytes.Buffer
	for _, c := range s.fortranCalls() {
		for _, name := range []string{c.Name, "P" + c.Name} {
			if result := functionType(c); result != "" {
				fmt.Fprintf(header, "      EXTERNAL %s\n      %s %[1]s\n", strings.ToUpper(name), strings.ToUpper(result))
			}
			writeInterface(&interfaces, c, name)
		}
	}
	files["include/mpif.h"] = header.Bytes()

	source, err := template.ParseFiles("include/mpi.f90.in")
	if err != nil {
		return err
	}
	var module bytes.Buffer
	err = source.Execute(&module, map[string]any{
		"Constants":  constants,
		"Interfaces": interfaces.String(),
		"Handles":    table.Handles,
		"Sized": map[string]string{
			"ch1": "character", "l4": "logical", "i1": "integer(1)", "i2": "integer(2)", "i4": "integer(4)", "i8": "integer(8)",
			"r4": "real(4)", "r8": "real(8)", "cx8": "complex(4)", "cx16": "complex(8)",
		},
	})
	files["include/mpi.f90"] = module.Bytes()
	return err
}

// fortranConstants returns their declarations, with the values that they have in MPICH's mpif.h.
func (s standard) fortranConstants() (string, error) {
	common, err := os.ReadFile("include/fortran_common.h")
	if err != nil {
		return "", err
	}
	w := bytes.NewBuffer(common)
	for _, c := range s.constants {
		onlyC := c.Kind == "tools" || strings.HasPrefix(c.Name, "MPI_T_") || strings.HasPrefix(c.Name, "MPI_F_")
		if onlyC || c.Values[table.MPICH] == "" {
			continue
		}
		value, err := strconv.ParseInt(c.Values[table.MPICH], 0, 64)
		if err != nil {
			return "", fmt.Errorf("%s: %w", c.Name, err)
		}
		typ := "INTEGER"
		switch {
		case predefinedKey(c):
			value++
		case strings.HasPrefix(c.Name, "MPI_MAX_"):
			value-- // no null ends a text
		case c.Name == "MPI_DISPLACEMENT_CURRENT":
			typ = "INTEGER(KIND=MPI_OFFSET_KIND)"
		}
		fmt.Fprintf(w, "      %s %s\n      PARAMETER (%[2]s=%d)\n", typ, c.Name, int32(value))
	}
	return w.String(), nil
}

// functionType returns the type of c's result, or "" for a subroutine.
func functionType(c table.Call) string {
	switch {
	case c.Result == "double":
		return "real(kind=8)"
	case c.Result == "Aint":
		return fortranType(c.Result)
	case c.Name == "MPIX_Request_is_complete":
		return "logical"
	}
	return ""
}

func fortranType(k table.Kind) string {
	switch k {
	case "buffer", "memory", "pointer", "detached":
		return anyType
	case "string", "strings", "stringses":
		return "character(len=*)"
	case "bool":
		return "logical"
	case "Aint", "bytes", "address", "attribute", "state":
		return "integer(kind=MPI_ADDRESS_KIND)"
	case "Count":
		return "integer(kind=MPI_COUNT_KIND)"
	case "Offset":
		return "integer(kind=MPI_OFFSET_KIND)"
	}
	if k.Class() == table.Callback {
		return "external"
	}
	return "integer"
}

// anyType is that of a buffer, once a directive has told the compiler to check nothing.
const anyType = "type(*), dimension(*)"

func dimensions(p table.Param) string {
	switch {
	case p.Kind == "Status" && p.Array:
		return "(MPI_STATUS_SIZE, *)"
	case p.Kind == "Status":
		return "(MPI_STATUS_SIZE)"
	case p.Kind == "triplet":
		return "(3, *)"
	case p.Kind == "stringses":
		return "(count, *)"
	case p.Array || p.Kind == "strings":
		return "(*)"
	}
	return ""
}

// keyword returns the standard's name for p, by which a program may pass it. The table shortens some.
func keyword(c table.Call, p table.Param) string {
	listed := c.Chapter == "datatypes" || c.Chapter == "requests" || c.Name == "MPI_Comm_spawn_multiple"
	switch {
	case p.Name == "indx":
		return "index"
	case (p.Array || p.Kind == "strings" || p.Kind == "stringses") && listed, p.Name == "errcodes", p.Array && p.Name == "partitions":
		return "array_of_" + p.Name
	}
	return p.Name
}

func writeInterface(w *bytes.Buffer, c table.Call, name string) {
	if !hasPointerForm(c) {
		fmt.Fprintf(w, "\n  interface\n%s  end interface\n", procedure(c, name, false))
		return
	}
	fmt.Fprintf(w, "\n  interface %s\n%s%s  end interface\n", name, procedure(c, name, false), procedure(c, name+"_cptr", true))
}

// procedure returns the body of an interface. No argument has an intent, since a program
// may pass a constant such as MPI_STATUS_IGNORE, or the same variable twice.
func procedure(c table.Call, name string, pointerForm bool) string {
	var names []string
	var declarations string
	for _, p := range fortranParams(c) {
		dummy, typ := keyword(c, p), fortranType(fortranKind(c, p))
		if pointerForm && p.Kind == "address" {
			typ = "type(c_ptr)"
		}
		if typ == anyType {
			declarations += fmt.Sprintf("!GCC$ ATTRIBUTES NO_ARG_CHECK :: %s\n!DEC$ ATTRIBUTES NO_ARG_CHECK :: %[1]s\n!DIR$ IGNORE_TKR %[1]s\n", dummy)
		}
		declarations += fmt.Sprintf("      %s :: %s%s\n", typ, dummy, dimensions(p))
		names = append(names, dummy)
	}
	unit := "subroutine"
	switch {
	case functionType(c) != "":
		unit = "function"
		declarations += fmt.Sprintf("      %s :: %s\n", functionType(c), name)
	case !c.Variadic: // MPI_Pcontrol has no ierror
		names = append(names, "ierror")
		declarations += "      integer :: ierror\n"
	}
	var lines []string
	for line := range slices.Chunk(names, 4) {
		lines = append(lines, strings.Join(line, ", "))
	}
	return fmt.Sprintf("    %s %s(%s)\n      import\n%s    end %[1]s\n", unit, name, strings.Join(lines, ", &\n        "), declarations)
}
