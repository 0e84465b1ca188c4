package driver

import (
	"bytes"
	"fmt"
	"runtime"
	"unsafe"
)

// LoadModule has the driver compile PTX.
func (b *Bound) LoadModule(image []byte) (m Module, err error) {
	image = append(bytes.Clone(image), 0)
	log := make([]byte, 4096)
	var pinner runtime.Pinner
	pinner.Pin(&log[0])
	defer pinner.Unpin()
	options := []Enum{JitErrorLog, JitErrorLogSize}
	values := []uintptr{uintptr(unsafe.Pointer(&log[0])), uintptr(len(log))}
	err = b.Do(func() Result { return b.ModuleLoadDataEx(&m, unsafe.Pointer(&image[0]), 2, &options[0], &values[0]) })
	if said, _, _ := bytes.Cut(log, []byte{0}); err != nil && len(said) > 0 {
		err = fmt.Errorf("%w: %s", err, bytes.TrimSpace(said))
	}
	return m, err
}

// Function finds a kernel in a module.
func (b *Bound) Function(m Module, name string) (f Function, err error) {
	if err = b.Do(func() Result { return b.ModuleGetFunction(&f, m, &[]byte(name + "\x00")[0]) }); err != nil {
		err = fmt.Errorf("kernel %q: %w", name, err)
	}
	return f, err
}
