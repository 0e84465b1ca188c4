package jinja

var comparisonTests = map[string]string{
	"==": "==", "eq": "==", "equalto": "==", "!=": "!=", "ne": "!=", "in": "in",
	"<": "<", "lt": "<", "lessthan": "<", "<=": "<=", "le": "<=",
	">": ">", "gt": ">", "greaterthan": ">", ">=": ">=", "ge": ">=",
}

func applyTest(name string, value any, c call) bool {
	switch name {
	case "defined", "undefined":
		return is[undefined](value) == (name == "undefined")
	case "none", "true", "false":
		return value == constants[name]
	case "boolean":
		return is[bool](value)
	case "integer":
		return is[int](value)
	case "float":
		return is[float64](value)
	case "number":
		_, ok := number(value)
		return ok
	case "string":
		return is[Text](value)
	case "mapping":
		return is[*dict](value)
	case "iterable", "sequence":
		return is[Text](value) || is[list](value) || is[*dict](value) || is[undefined](value)
	case "callable":
		return is[function](value)
	case "odd", "even":
		return truth(c.operate("%", value, 2)) == (name == "odd")
	case "divisibleby":
		return !truth(c.operate("%", value, c.arg(0, "num", nil)))
	case "sameas":
		other := c.arg(0, "other", nil)
		return typeName(value) == typeName(other) && c.equal(value, other)
	}
	op, ok := comparisonTests[name]
	if !ok {
		fail("the test %.40q is not supported", name)
	}
	return c.holds(op, value, c.arg(0, "other", nil))
}
