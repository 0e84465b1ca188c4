package main

import (
	"fmt"
	"strings"

	"github.com/goclust/goclust/cmd/libmpi/internal/table"
)

// entry is the Go that checks a call's arguments, passes them on, and stores its results.
type entry struct {
	owner                string // whose error handler serves, once that is known
	checks, nulls, saves string
	args, results        []string
}

func goEntry(c table.Call, f implementation) string {
	e := entry{owner: "nil", args: []string{"call"}}
	if !c.Anytime {
		e.refuse("!object.Running()", "object.NotRunning()")
	}
	if i := c.Owner(); i >= 0 && !c.Params[i].Unchecked {
		e.check(c.Params[i], c.Slot(i))
		e.owner = fmt.Sprintf("in%d", c.Slot(i))
	}
	for i, p := range c.Params {
		if i != c.Owner() {
			e.check(p, c.Slot(i))
		}
		if arg := argument(p, c.Slot(i)); arg != "" {
			e.args = append(e.args, arg)
		}
		switch {
		case !returned(p):
		case f.results > 0:
			e.save(p, c.Slot(i))
		case strings.HasSuffix(c.Name, "_free") || c.Name == "MPI_Comm_disconnect":
			e.saves += nullify(p, c.Slot(i))
		case !p.In:
			e.save(p, c.Slot(i)) // which will not compile, as f lacks that result
		}
	}
	return fmt.Sprintf("object.Serve(%q, func(call *object.Call) int {\n%s%s%sreturn abi.Success\n})\n", c.Name, e.checks, e.invocation(c, f), e.saves)
}

func (e *entry) invocation(c table.Call, f implementation) string {
	text, results := fmt.Sprintf("mpi%s(%s)\n", camel(c.Name), strings.Join(e.args, ", ")), e.results
	if f.fallible {
		text += fmt.Sprintf("if err != nil {\n%sreturn call.Fail(%s, err)\n}\n", e.nulls, e.owner)
		results = append(results, "err")
	}
	if len(results) == 0 {
		return text
	}
	return strings.Join(results, ", ") + " := " + text
}

func nullify(p table.Param, slot int) string {
	return fmt.Sprintf("%s = abi.%sNull\n", handle(p, slot), p.Kind)
}

// raw reports whether the function takes the handle itself. A request may be null, and
// changes even in a call that fails.
func raw(p table.Param) bool { return p.Kind == "Request" && p.In }

// returned reports whether p is among the results of the Go function.
func returned(p table.Param) bool {
	class := p.Kind.Class()
	return p.Out && !p.Array && !p.Unchecked && !raw(p) && (class == table.Integer || class == table.Handle)
}

func (e *entry) refuse(condition, err string) {
	e.checks += fmt.Sprintf("if %s {\nreturn call.Fail(%s, %s)\n}\n", condition, e.owner, err)
}

func (e *entry) check(p table.Param, slot int) {
	if p.Array || p.Unchecked {
		return
	}
	class := p.Kind.Class()
	if p.Out && p.Kind != "buffer" && p.Kind != "argv" && (class != table.Status || p.In) || p.Kind == "string" || class == table.Status && p.In {
		null := fmt.Sprintf("call.Address(%d) == 0", slot)
		if p.LargeOnly {
			null = "call.Large() && " + null
		}
		if class == table.Status {
			null = fmt.Sprintf("call.Status(%d) == nil", slot)
		}
		e.refuse(null, fmt.Sprintf("object.Null(%q)", p.Name))
	}
	if class == table.Handle && p.In && !raw(p) {
		e.checks += fmt.Sprintf("in%d := object.%ss.Find(%s)\n", slot, p.Kind, handle(p, slot))
		e.refuse(fmt.Sprintf("in%d == nil", slot), fmt.Sprintf("object.%ss.Invalid(%q, %s)", p.Kind, p.Name, handle(p, slot)))
	}
}

func handle(p table.Param, slot int) string {
	if p.Out {
		return fmt.Sprintf("*call.HandleAt(%d)", slot)
	}
	return fmt.Sprintf("call.Handle(%d)", slot)
}

// ints returns the abi.Ints that an array or a pointer leads to.
func ints(p table.Param, slot int) string {
	plain, large := p.Kind.CType(false), p.Kind.CType(true)
	wide := fmt.Sprint(plain != "int" && plain != "MPI_Fint")
	if plain == "int" && large != "int" {
		wide = "call.Large()"
	}
	return fmt.Sprintf("call.Address(%d).Ints(%s)", slot, wide)
}

// argument returns what the Go function is given for p, if anything.
func argument(p table.Param, slot int) string {
	class := p.Kind.Class()
	switch {
	case class == table.Address && p.Kind == "string" && !p.Out:
		return fmt.Sprintf("call.Address(%d).Text()", slot)
	case class == table.Address:
		return fmt.Sprintf("call.Address(%d)", slot)
	case class == table.Callback:
		return fmt.Sprintf("call.Callback(%d)", slot)
	case class == table.Status && p.Array:
		return fmt.Sprintf("call.Statuses(%d)", slot)
	case class == table.Status:
		return fmt.Sprintf("call.Status(%d)", slot)
	case class == table.Handle && p.Array:
		return fmt.Sprintf("call.Handles(%d)", slot)
	case class == table.Integer && (p.Array || p.Out && p.Unchecked):
		return ints(p, slot)
	case p.Out && (raw(p) || p.Unchecked):
		return fmt.Sprintf("call.HandleAt(%d)", slot)
	case !p.In:
		return ""
	case raw(p):
		return handle(p, slot)
	case class == table.Handle && p.Unchecked:
		return fmt.Sprintf("object.%ss.Find(%s)", p.Kind, handle(p, slot))
	case class == table.Handle:
		return fmt.Sprintf("in%d", slot)
	case p.Out:
		return ints(p, slot) + ".At(0)"
	case p.Kind == "bool":
		return fmt.Sprintf("call.Int(%d) != 0", slot)
	}
	return fmt.Sprintf("call.Int(%d)", slot)
}

func (e *entry) save(p table.Param, slot int) {
	result := fmt.Sprintf("out%d", slot)
	e.results = append(e.results, result)
	switch {
	case p.Kind.Class() == table.Handle:
		null := nullify(p, slot)
		e.saves += fmt.Sprintf("if %s == nil {\n%s} else {\n%s = %[1]s.Handle\n}\n", result, null, handle(p, slot))
		if !p.In {
			e.nulls += null
		}
	case p.Kind == "bool":
		e.saves += fmt.Sprintf("call.Address(%d).SetFlag(%s)\n", slot, result)
	case p.LargeOnly:
		e.saves += fmt.Sprintf("if call.Large() {\n%s.Set(0, %s)\n}\n", ints(p, slot), result)
	default:
		e.saves += fmt.Sprintf("%s.Set(0, %s)\n", ints(p, slot), result)
	}
}
