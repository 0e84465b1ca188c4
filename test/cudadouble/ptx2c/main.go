// Ptx2c is the test double's stand-in for the driver's compiler. It translates
// PTX to C on the primitives of kernel.h, and refuses what it does not know.
//
//	ptx2c <module.ptx >module.c
package main

import (
	"fmt"
	"io"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

func main() {
	ptx, err := io.ReadAll(os.Stdin)
	if err == nil {
		var c string
		if c, err = translate(string(ptx)); err == nil {
			_, err = os.Stdout.WriteString(c)
		}
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

var ignored = []string{".version", ".target", ".address_size", ".minnctapersm", ".pragma"}

// refusal is what the translator panics with.
type refusal string

func refuse(format string, args ...any) { panic(refusal(fmt.Sprintf(format, args...))) }

// variable is a declaration of registers, a parameter or an array.
type variable struct {
	space, typ, name string
	align, size      int
	count            int // of registers, if their names are numbered
}

var declaration = regexp.MustCompile(`^\.(reg|param|shared|local) (?:\.align (\d+) )?\.(\w+) ([%\w$]+)(?:<(\d+)>|\[(\d+)\])?[,;]?$`)

func parseVariable(fields []string) variable {
	number := func(text string, otherwise int) int {
		if n, err := strconv.Atoi(text); err == nil {
			return n
		}
		return otherwise
	}
	v := variable{space: fields[1], typ: fields[3], name: fields[4], count: number(fields[5], 0)}
	width := max(bits(v.typ)/8, 1)
	v.align, v.size = number(fields[2], width), number(fields[6], 1)*width
	return v
}

// kernel is the state of translating one entry.
type kernel struct {
	name        string
	line        int
	body        strings.Builder
	registers   map[string]string // types, by name less any number
	addresses   map[string]string // of variables, in C
	params      []string          // offsets and sizes, in C
	paramBytes  int
	sharedBytes int
	mostThreads int
	outer       map[string]variable // the module's shared arrays
}

func translate(ptx string) (c string, err error) {
	var out, table strings.Builder
	var k *kernel
	outer, line, depth := make(map[string]variable), 0, 0
	defer func() {
		switch r := recover().(type) {
		case nil:
		case refusal:
			err = fmt.Errorf("line %d: %s", line, r)
		default:
			panic(r)
		}
	}()
	out.WriteString("#include \"kernel.h\"\n")
	for text := range strings.Lines(ptx) {
		line++
		text, _, _ = strings.Cut(text, "//")
		text = strings.Join(strings.Fields(text), " ")
		word, rest, _ := strings.Cut(text, " ")
		declared := declaration.FindStringSubmatch(text)
		switch {
		case text == "" || text == ")" || slices.Contains(ignored, word):
		case word == ".visible" && strings.HasPrefix(rest, ".entry "):
			k = &kernel{
				name: strings.TrimRight(rest[len(".entry "):], "()"), outer: outer, mostThreads: 1024,
				registers: make(map[string]string), addresses: make(map[string]string),
			}
		case k == nil && declared != nil && declared[1] == "shared":
			outer[declared[4]] = parseVariable(declared)
		case k == nil:
			refuse("unknown directive %q", text)
		case word == ".maxntid":
			k.mostThreads = 1
			for n := range strings.SplitSeq(rest, ", ") {
				k.mostThreads *= integer(n)
			}
		case declared != nil:
			k.declare(parseVariable(declared))
		case text == "{":
			depth++
			k.body.WriteString("{\n")
		case text == "}":
			k.body.WriteString(";}\n")
			depth--
			if depth == 0 {
				fmt.Fprintf(&out, "static void k_%s(Thread *t) %s", k.name, &k.body)
				fmt.Fprintf(&table, "{%q, k_%[1]s, %d, %d, %d, {%s}},\n", k.name, k.sharedBytes, k.mostThreads, len(k.params), strings.Join(k.params, ","))
				k = nil
			}
		case strings.HasSuffix(text, ":"):
			k.body.WriteString(text + ";\n")
		default:
			k.line = line
			k.statement(text)
		}
	}
	return fmt.Sprintf("%sconst Kernel kernels[] = {\n%s{0}};\n", &out, &table), nil
}

func integer(text string) int {
	n, err := strconv.Atoi(text)
	if err != nil {
		refuse("%q is not a number", text)
	}
	return n
}

func (k *kernel) declare(v variable) {
	place := func(used *int) int {
		at := (*used + v.align - 1) / v.align * v.align
		*used = at + v.size
		return at
	}
	switch v.space {
	case "param":
		at := place(&k.paramBytes)
		k.addresses[v.name] = fmt.Sprintf("(u64)(t->params+%d)", at)
		k.params = append(k.params, fmt.Sprintf("{%d,%d}", at, v.size))
	case "shared":
		k.addresses[v.name] = strconv.Itoa(place(&k.sharedBytes))
	case "local":
		k.addresses[v.name] = "(u64)" + v.name
		fmt.Fprintf(&k.body, "_Alignas(16) char %s[%d];\n", v.name, v.size)
	default:
		k.registers[v.name] = v.typ
		names := []string{cName(v.name)}
		for i := range v.count {
			names = append(names, cName(v.name)+strconv.Itoa(i))
		}
		fmt.Fprintf(&k.body, "%s %s;\n", cType(v.typ), strings.Join(names, ","))
	}
}
