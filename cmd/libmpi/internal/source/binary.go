package source

import (
	"bytes"
	"debug/dwarf"
	"debug/elf"
	"errors"
	"fmt"
	"os"
	"path"
	"slices"
	"sync"
	"syscall"
)

// binary is a program or a library. It is mapped and not read, since its debugging
// information may be vast, and every rank on a host wants a few pages of the same.
type binary struct {
	bytes   []byte
	elf     *elf.File
	dwarf   *dwarf.Data // nil if it has none
	symbols func() []elf.Symbol
}

var (
	binariesMu sync.Mutex
	binaries   = map[string]*binary{} // nil for one that cannot be read
)

// describeIn is OfCall for an offset in a file, which people know by name.
func describeIn(file, name string, offset uint64) (text string) {
	binariesMu.Lock()
	defer binariesMu.Unlock()
	defer func() { _ = recover() }() // Go's parsers may panic on a damaged file
	text = fmt.Sprintf("%s+%#x", name, offset)
	b, known := binaries[file]
	if !known {
		b, _ = open(file)
		binaries[file] = b
	}
	if b == nil {
		return text
	}
	address := b.address(offset)
	text = fmt.Sprintf("%s+%#x", name, address)
	inCall := address - 1 // the next instruction may be of another line
	if line := b.line(inCall); line != "" {
		return line
	}
	for _, s := range b.symbols() {
		if s.Value <= inCall && inCall < s.Value+s.Size {
			return fmt.Sprintf("%s+%#x in %s", s.Name, address-s.Value, name)
		}
	}
	return text
}

func open(file string) (*binary, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	mapped, err := syscall.Mmap(int(f.Fd()), 0, int(info.Size()), syscall.PROT_READ, syscall.MAP_PRIVATE)
	if err != nil {
		return nil, err
	}
	b := &binary{bytes: mapped}
	if b.elf, err = elf.NewFile(bytes.NewReader(mapped)); err != nil {
		return nil, errors.Join(err, syscall.Munmap(mapped))
	}
	b.dwarf, b.symbols = b.readDWARF(), sync.OnceValue(b.functions)
	return b, nil
}

func (b *binary) functions() []elf.Symbol {
	symbols, err := b.elf.Symbols()
	if err != nil { // it is stripped
		symbols, _ = b.elf.DynamicSymbols()
	}
	return slices.DeleteFunc(symbols, func(s elf.Symbol) bool { return elf.ST_TYPE(s.Info) != elf.STT_FUNC })
}

func (b *binary) readDWARF() *dwarf.Data {
	data, err := dwarf.New(b.section(".debug_abbrev"), nil, nil, b.section(".debug_info"), b.section(".debug_line"), nil,
		b.section(".debug_ranges"), b.section(".debug_str"))
	if err != nil {
		return nil
	}
	for _, name := range []string{".debug_addr", ".debug_line_str", ".debug_rnglists", ".debug_str_offsets"} {
		if data.AddSection(name, b.section(name)) != nil {
			return nil
		}
	}
	return data
}

func (b *binary) section(name string) []byte {
	s := b.elf.Section(name)
	switch {
	case s == nil || s.Type == elf.SHT_NOBITS || s.Offset+s.FileSize > uint64(len(b.bytes)):
		return nil
	case s.Flags&elf.SHF_COMPRESSED != 0:
		data, _ := s.Data()
		return data
	}
	return b.bytes[s.Offset:][:s.FileSize]
}

// address returns that which the linker gave to an offset in the file.
func (b *binary) address(offset uint64) uint64 {
	for _, p := range b.elf.Progs {
		if p.Type == elf.PT_LOAD && p.Off < offset && offset <= p.Off+p.Filesz {
			return p.Vaddr + offset - p.Off
		}
	}
	return offset
}

func (b *binary) line(address uint64) string {
	if b.dwarf == nil {
		return ""
	}
	unit, err := b.dwarf.Reader().SeekPC(address)
	if err != nil {
		return ""
	}
	lines, err := b.dwarf.LineReader(unit)
	if err != nil || lines == nil {
		return ""
	}
	// LineReader.SeekPC would give up at a sequence that lies higher, as main's often does.
	var row, next dwarf.LineEntry
	for ; lines.Next(&next) == nil; row = next {
		if row.File != nil && row.Line > 0 && !row.EndSequence && row.Address <= address && address < next.Address {
			return fmt.Sprintf("%s:%d", path.Base(row.File.Name), row.Line)
		}
	}
	return ""
}
