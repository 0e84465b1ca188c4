package main

import (
	"bytes"
	"fmt"
	"os"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/table"
)

// headers writes mpi.h for each ABI.
func (s standard) headers(files outputs) (err error) {
	if files["include/mpi.h"], err = s.header(table.MPICH, "include/mpich.h"); err != nil {
		return err
	}
	files["include/abi/mpi.h"], err = s.header(table.Standard, "include/standard.h")
	return err
}

// header joins the types of one ABI, the constants, what ABIs share, and the calls.
func (s standard) header(abi table.ABI, typesFile string) ([]byte, error) {
	types, err := os.ReadFile(typesFile)
	if err != nil {
		return nil, err
	}
	common, err := os.ReadFile("include/common.h")
	if err != nil {
		return nil, err
	}
	var h bytes.Buffer
	h.WriteString("/* The C interface of goclust's MPI library. */\n#ifndef GOCLUST_MPI_H\n#define GOCLUST_MPI_H\n\n#include <stdint.h>\n\n")
	fmt.Fprintf(&h, "#ifdef __cplusplus\nextern \"C\" {\n#endif\n\n%s\n", types)
	for _, c := range s.constants {
		switch value := c.Values[abi]; {
		case value == "":
		case c.Kind.Class() == table.Handle || strings.HasPrefix(string(c.Kind), "MPIX_"):
			fmt.Fprintf(&h, "#define %s ((%s)%s)\n", c.Name, c.Kind.CType(false), value)
		default:
			fmt.Fprintf(&h, "#define %s (%s)\n", c.Name, value)
		}
	}
	fmt.Fprintf(&h, "\n%s\n", common)
	for _, f := range table.Forms(s.calls) {
		fmt.Fprintf(&h, "%s;\n%s;\n", f.Prototype(""), f.Prototype("P"))
	}
	h.WriteString("\n#ifdef __cplusplus\n}\n#endif\n#endif\n")
	return h.Bytes(), nil
}
