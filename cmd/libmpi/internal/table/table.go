// Package table describes MPI once: its calls and its constants. The C, Fortran and
// Go sides of the library, and the headers, are all generated from it.
//
// A line of a file in calls is one call:
//
//	MPI_Get_count(status:Status, datatype:Datatype, count:>count) large
//
// A parameter is name:kind. Before the kind, > marks a result, <> one that is also
// read, and [n] an array, whose length is parameter n if one gives it. After the kind,
// ? means that the call checks it for itself, and ! that only the large form has it.
//
// After the parameters may come the kind of a result that is no error code, and these:
// "large" if there is also a _c form with wide counts, "anytime" if the call is allowed
// outside MPI_Init and MPI_Finalize, and "front" if it is written in C.
package table

import (
	"embed"
	"fmt"
	"io/fs"
	"path"
	"regexp"
	"slices"
	"strings"
)

//go:embed calls/*.txt constants.txt
var files embed.FS

// Call is a function of MPI.
type Call struct {
	Name    string // such as "MPI_Send"
	Chapter string // the name of its file
	Params  []Param
	Result  Kind // "" for an error code

	Variadic, Large, Anytime, Front bool
}

// Param is a parameter of a Call.
type Param struct {
	Name string
	Kind Kind

	In, Out bool
	Array   bool
	Length  string // the parameter that gives an array's, or ""

	Unchecked, LargeOnly bool
}

// Form is a Call as C sees it: either the plain one, or the large one.
type Form struct {
	Call
	Wide bool
}

// Symbol returns a name such as "MPI_Send_c".
func (f Form) Symbol() string {
	if f.Wide {
		return f.Name + "_c"
	}
	return f.Name
}

// Has reports whether p is among the parameters of this form.
func (f Form) Has(p Param) bool { return f.Wide || !p.LargeOnly }

// Forms returns the plain form of each call, followed by its large one if it has that.
func Forms(calls []Call) (forms []Form) {
	for _, c := range calls {
		forms = append(forms, Form{Call: c})
		if c.Large {
			forms = append(forms, Form{Call: c, Wide: true})
		}
	}
	return forms
}

// Calls returns every call, by chapter.
func Calls() (calls []Call, err error) {
	names, err := fs.Glob(files, "calls/*.txt")
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		err := eachLine(name, func(line string) error {
			c, err := parseCall(line)
			c.Chapter = strings.TrimSuffix(path.Base(name), ".txt")
			calls = append(calls, c)
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	return calls, nil
}

// eachLine passes on the lines of a file that are neither blank nor comments.
func eachLine(name string, use func(line string) error) error {
	text, err := files.ReadFile(name)
	if err != nil {
		return err
	}
	for i, line := range strings.Split(string(text), "\n") {
		if line == "" || line[0] == '#' {
			continue
		}
		if err := use(line); err != nil {
			return fmt.Errorf("%s:%d: %w", name, i+1, err)
		}
	}
	return nil
}

var (
	callSyntax  = regexp.MustCompile(`^(MPIX?_\w+)\((.*)\)([ \w]*)$`)
	paramSyntax = regexp.MustCompile(`^(\w+):(>|<>)?(\[(\w*)\])?(\w+)(\?)?(!)?$`)
)

func parseCall(line string) (c Call, err error) {
	parts := callSyntax.FindStringSubmatch(line)
	if parts == nil {
		return c, fmt.Errorf("%q is not NAME(PARAMETERS)", line)
	}
	c.Name = parts[1]
	for word := range strings.FieldsSeq(parts[3]) {
		switch word {
		case "large":
			c.Large = true
		case "anytime":
			c.Anytime = true
		case "front":
			c.Front = true
		default:
			c.Result = Kind(word)
		}
	}
	params, variadic := strings.CutSuffix(parts[2], ", ...")
	c.Variadic = variadic
	for word := range strings.FieldsSeq(params) {
		m := paramSyntax.FindStringSubmatch(strings.TrimSuffix(word, ","))
		if m == nil {
			return c, fmt.Errorf("%q is not NAME:KIND", word)
		}
		c.Params = append(c.Params, Param{
			Name: m[1], Kind: Kind(m[5]),
			In: m[2] != ">", Out: m[2] != "",
			Array: m[3] != "", Length: m[4],
			Unchecked: m[6] != "", LargeOnly: m[7] != "",
		})
	}
	return c, nil
}

// Slot returns where parameter i lies among the words that a front passes to the core.
// A callback takes two.
func (c Call) Slot(i int) (slot int) {
	for _, p := range c.Params[:i] {
		slot++
		if p.Kind.Class() == Callback {
			slot++
		}
	}
	return slot
}

// Owner returns the index of the parameter whose error handler serves the call, or -1.
func (c Call) Owner() int {
	return slices.IndexFunc(c.Params, func(p Param) bool { return p.In && (p.Kind == "Comm" || p.Kind == "Win") })
}
