package bootstrap

import (
	"cmp"
	"crypto/sha256"
	"debug/elf"
	"debug/macho"
	"encoding/hex"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/goclust/goclust/internal/sys/cure"
)

// Platform is a system and architecture in Go's words, such as linux_arm64.
type Platform string

// platformOf translates the output of "uname -sm".
func platformOf(uname string) Platform {
	system, machine, _ := strings.Cut(strings.ToLower(strings.TrimSpace(uname)), " ")
	switch {
	case machine == "x86_64":
		machine = "amd64"
	case machine == "aarch64":
		machine = "arm64"
	case strings.HasPrefix(machine, "armv"):
		machine = "arm"
	case machine == "i386" || machine == "i686":
		machine = "386"
	}
	return Platform(system + "_" + machine)
}

var (
	elfMachines = map[elf.Machine]string{
		elf.EM_X86_64: "amd64", elf.EM_AARCH64: "arm64", elf.EM_ARM: "arm", elf.EM_386: "386",
		elf.EM_RISCV: "riscv64", elf.EM_PPC64: "ppc64le", elf.EM_S390: "s390x", elf.EM_LOONGARCH: "loongarch64",
	}
	machoCPUs = map[macho.Cpu]string{macho.CpuAmd64: "amd64", macho.CpuArm64: "arm64"}
)

// Binary is a program that can be sent to a host. It stays open, so that a
// rebuild during the launch does not give hosts different programs.
type Binary struct {
	Path     string
	Size     int64
	Hash     string
	Platform Platform // empty for a script, which may run anywhere
	Loader   string   // the dynamic loader that it needs, if any
	file     *os.File
}

// Contents returns a new reader of the whole file.
func (b *Binary) Contents() io.Reader {
	return io.NewSectionReader(b.file, 0, b.Size)
}

// Hash returns the name under which contents are cached.
func Hash(contents io.Reader) (string, error) {
	sum := sha256.New()
	_, err := io.Copy(sum, contents)
	return hex.EncodeToString(sum.Sum(nil)[:16]), err
}

// LoaderError says that a host cannot run a dynamically linked program.
func LoaderError(program, loader string) error {
	return cure.Add(fmt.Errorf("%s needs the loader %s, which this host lacks", program, loader),
		"link it statically (for Go, CGO_ENABLED=0; for goclust itself, -tags static too)")
}

func openBinary(path string) (*Binary, error) {
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	b := &Binary{Path: path, file: f}
	info, err := f.Stat()
	if err == nil {
		b.Size = info.Size()
		b.Hash, err = Hash(b.Contents())
	}
	if err != nil {
		f.Close()
		return nil, err
	}
	if file, err := elf.NewFile(f); err == nil {
		b.Platform = Platform("linux_" + cmp.Or(elfMachines[file.Machine], file.Machine.String()))
		for _, segment := range file.Progs {
			if segment.Type == elf.PT_INTERP {
				loader, _ := io.ReadAll(io.LimitReader(segment.Open(), 1024))
				b.Loader = strings.TrimRight(string(loader), "\x00")
			}
		}
	} else if file, err := macho.NewFile(f); err == nil {
		b.Platform = Platform("darwin_" + cmp.Or(machoCPUs[file.Cpu], file.Cpu.String()))
	}
	return b, nil
}

// BinaryCache opens and hashes each binary once for all hosts. Its zero value is ready.
type BinaryCache struct {
	mu   sync.Mutex
	open map[string]*Binary
}

// Pick returns the build of the program at path that runs on platform: one of
// those given, else that file itself, else PATH_linux_arm64 or the like beside it.
func (s *BinaryCache) Pick(path string, platform Platform, given []string) (*Binary, error) {
	for _, candidate := range given {
		b, err := s.get(candidate)
		if err != nil || b.Platform == platform {
			return b, err
		}
	}
	own, err := s.get(path)
	if err != nil || own.Platform == "" || own.Platform == platform {
		return own, err
	}
	beside := path + "_" + string(platform)
	for _, candidate := range []string{beside, path + strings.ReplaceAll("_"+string(platform), "_", "-")} {
		if b, err := s.get(candidate); err == nil && b.Platform == platform {
			return b, nil
		}
	}
	return nil, cure.Add(fmt.Errorf("it is %s but %s is built for %s", platform, path, own.Platform), "put a build for it at %s", beside)
}

func (s *BinaryCache) get(path string) (*Binary, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if b := s.open[path]; b != nil {
		return b, nil
	}
	b, err := openBinary(path)
	if err != nil {
		return nil, err
	}
	if s.open == nil {
		s.open = make(map[string]*Binary)
	}
	s.open[path] = b
	return b, nil
}

// Hold opens these files now, so that a later Pick is not affected if they are
// replaced. It leaves any error to that.
func (s *BinaryCache) Hold(paths []string) {
	for _, path := range paths {
		_, _ = s.get(path)
	}
}

// Close closes every binary.
func (s *BinaryCache) Close() {
	for _, b := range s.open {
		b.file.Close()
	}
}
