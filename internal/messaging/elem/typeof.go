package elem

import "reflect"

var byKind = [...]Type{
	reflect.Uint8: Uint8, reflect.Uint16: Uint16, reflect.Uint32: Uint32, reflect.Uint64: Uint64,
	reflect.Int8: Int8, reflect.Int16: Int16, reflect.Int32: Int32, reflect.Int64: Int64,
	reflect.Int: Int64, reflect.Uint: Uint64,
	reflect.Float32: Float32, reflect.Float64: Float64,
}

func typeOf(t reflect.Type) Type {
	kind := t.Kind()
	if kind == reflect.Uint16 {
		// The half-precision types live in package ranks, which imports this one.
		switch t.Name() {
		case "Float16":
			return Float16
		case "BFloat16":
			return BFloat16
		}
	}
	return byKind[kind]
}
