package schema

// A branch is a condition on a part of a container, and the excluded containers
// that the whole could then still equal.
type branch[T any] struct {
	value  *term
	rivals []T
}

// groupRivals returns a branch for each value that the rivals have in some part,
// and one for all other values; and the rivals that lack the part.
func groupRivals[T any](rivals []T, part func(T) (any, bool)) (branches []branch[T], lacking []T) {
	var values []any
	indexes := map[string]int{}
	for _, rival := range rivals {
		value, ok := part(rival)
		if !ok {
			lacking = append(lacking, rival)
			continue
		}
		id := identity(value)
		if _, known := indexes[id]; !known {
			indexes[id] = len(branches)
			values, branches = append(values, value), append(branches, branch[T]{value: exactly(value)})
		}
		branches[indexes[id]].rivals = append(branches[indexes[id]].rivals, rival)
	}
	return append(branches, branch[T]{value: except(values...)}), lacking
}
