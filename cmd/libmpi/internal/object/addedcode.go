package object

import (
	"sync"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
)

// CodeTable holds the error classes and codes that the program has added.
type CodeTable struct {
	mu    sync.Mutex
	codes map[int]*addedCode
	spare []int
}

type addedCode struct {
	class   int // itself, for a class
	members int // the codes of a class
	text    string
	hasText bool
}

// AddedCodes is the process's.
var AddedCodes = CodeTable{codes: map[int]*addedCode{}}

// LastUsedCode returns the highest error class.
func LastUsedCode() int {
	t := &AddedCodes
	t.mu.Lock()
	defer t.mu.Unlock()
	last := abi.ErrLastcode
	for _, added := range t.codes {
		last = max(last, added.class)
	}
	return last
}

func (t *CodeTable) find(code int) (addedCode, bool) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if added := t.codes[code]; added != nil {
		return *added, true
	}
	return addedCode{}, false
}

func (t *CodeTable) unused() (code int) {
	if last := len(t.spare) - 1; last >= 0 {
		code, t.spare = t.spare[last], t.spare[:last]
		return code
	}
	return abi.ErrLastcode + 1 + len(t.codes)
}

// AddClass returns a new class.
func (t *CodeTable) AddClass() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	class := t.unused()
	t.codes[class] = &addedCode{class: class}
	return class
}

// AddCode returns a new code of a class.
func (t *CodeTable) AddCode(class int) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if added := t.codes[class]; added != nil && added.class == class {
		added.members++
	} else if !predefinedClass(class) {
		return 0, Errorf(abi.ErrArg, "errorclass (%d) is no error class; get one from MPI_Add_error_class", class)
	}
	code := t.unused()
	t.codes[code] = &addedCode{class: class}
	return code, nil
}

// Remove removes a class, or else a code.
func (t *CodeTable) Remove(code int, isClass bool) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	added := t.codes[code]
	switch {
	case isClass && (added == nil || added.class != code):
		return Errorf(abi.ErrArg, "errorclass (%d) is not from MPI_Add_error_class", code)
	case !isClass && (added == nil || added.class == code):
		return Errorf(abi.ErrArg, "errorcode (%d) is not from MPI_Add_error_code", code)
	case added.members > 0:
		return Errorf(abi.ErrOther, "errorclass (%d) still has codes; call MPI_Remove_error_code first", code)
	case added.hasText:
		return Errorf(abi.ErrOther, "error code %d still has a string; call MPI_Remove_error_string first", code)
	}
	delete(t.codes, code)
	t.spare = append(t.spare, code)
	if class := t.codes[added.class]; class != nil {
		class.members--
	}
	return nil
}

// SetText gives a class or code its string.
func (t *CodeTable) SetText(code int, text string) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	added := t.codes[code]
	if added == nil {
		return Errorf(abi.ErrArg, "errorcode (%d) is not from MPI_Add_error_class or MPI_Add_error_code", code)
	}
	added.text, added.hasText = text, true
	return nil
}

// RemoveText undoes SetText.
func (t *CodeTable) RemoveText(code int) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	added := t.codes[code]
	if added == nil || !added.hasText {
		return Errorf(abi.ErrOther, "errorcode (%d) has no string from MPI_Add_error_string", code)
	}
	added.text, added.hasText = "", false
	return nil
}
