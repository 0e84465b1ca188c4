//go:build install

package release

import (
	"debug/elf"
	"debug/macho"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/goclust/goclust/internal/testkit/need"
)

const native = runtime.GOOS + "_" + runtime.GOARCH

// checkMainJob runs the command of "make demo" with a binary, in an empty folder.
func checkMainJob(t *testing.T, binary string) {
	t.Helper()
	if out := mustShell(t, t.TempDir(), `"$1" version`, binary); !strings.HasPrefix(out, "goclust "+tag+"\n") && !strings.HasPrefix(out, "goclust "+tag+", static") {
		t.Errorf("the version is %q, want %s", out, tag)
	}
	_, job, found := strings.Cut(mustShell(t, origin, "make -sn demo"), "\nbin/goclust ")
	if !found {
		t.Fatal(`"make demo" does not run bin/goclust`)
	}
	// The binary is all that is on PATH: no Go, and no other goclust.
	out, err := shell(t.TempDir(), `PATH=$1 goclust `+job, filepath.Dir(binary))
	if err != nil && strings.Contains(err.Error(), "HF_HUB_OFFLINE is set") {
		need.Skip(t, `needs the model that "make demo" downloads`)
	}
	// Kernels round differently, so the very words depend on the processor.
	if words := strings.Fields(out); err != nil || len(words) < 20 || !slices.Contains(words, "and") && !slices.Contains(words, "the") {
		t.Errorf("got %q and error %v, want English", out, err)
	}
}

func TestMainJobFromAnArchive(t *testing.T) {
	checkMainJob(t, unpack(t, native))
	checkMainJob(t, unpack(t, native+"_static"))
}

func TestMainJobFromGoInstall(t *testing.T) {
	source, bin := clone(t), t.TempDir()
	mustShell(t, source, `GOBIN=$1 go install ./cmd/goclust && cd .. && rm -rf goclust`, bin)
	checkMainJob(t, filepath.Join(bin, "goclust"))
}

func TestChecksumsCoverEveryArchive(t *testing.T) {
	var want string
	for _, kind := range []string{"darwin_arm64", "linux_amd64", "linux_amd64_static", "linux_arm64", "linux_arm64_static"} {
		want += archiveName(kind) + ".tar.gz: OK\n"
	}
	if got := mustShell(t, origin, "cd dist && LC_ALL=C sha256sum -c SHA256SUMS"); got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestArchivesAreReproducible(t *testing.T) {
	again := mustShell(t, clone(t), `umask 077; TZ=XYZ-9 make dist ARCHIVES="$1" >&2 && cat dist/SHA256SUMS`, native)
	if first := mustShell(t, origin, "cat dist/SHA256SUMS"); again == "" || !strings.Contains(first, again) {
		t.Errorf("another clone gives\n%sand the first\n%s", again, first)
	}
}

func linkage(t *testing.T, binary string) (machine elf.Machine, static bool) {
	t.Helper()
	f, err := elf.Open(binary)
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	return f.Machine, !slices.ContainsFunc(f.Progs, func(p *elf.Prog) bool { return p.Type == elf.PT_INTERP || p.Type == elf.PT_DYNAMIC })
}

func TestArchivesHoldWhatTheirNamesSay(t *testing.T) {
	for kind, want := range map[string]elf.Machine{
		"linux_amd64": elf.EM_X86_64, "linux_amd64_static": elf.EM_X86_64, "linux_arm64": elf.EM_AARCH64, "linux_arm64_static": elf.EM_AARCH64,
	} {
		binary := unpack(t, kind)
		if machine, static := linkage(t, binary); machine != want || static != strings.HasSuffix(kind, "_static") {
			t.Errorf("%s is for %v, and static is %v", kind, machine, static)
		}
		mustShell(t, filepath.Dir(binary), "ls README.md CHANGELOG.md docs/install.md licenses/*yamux*")
	}
	f, err := macho.Open(unpack(t, "darwin_arm64"))
	if err != nil {
		t.Fatal(err)
	}
	defer f.Close()
	if f.Cpu != macho.CpuArm64 {
		t.Errorf("darwin_arm64 is for %v", f.Cpu)
	}
}

func tinyModel(t *testing.T) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "tiny.gguf")
	mustShell(t, origin, `go run ./engine/internal/format/checkpoint/checkpointtest/tinymodel -layers 3 "$1"`, path)
	return path
}

func TestArm64ArchivesRunUnderQemu(t *testing.T) {
	qemu, model := need.Program(t, "qemu-aarch64-static"), tinyModel(t)
	const generate = ` generate -m "$2" -p Once -n 8 --temp 0 --threads 1`
	want := mustShell(t, t.TempDir(), `"$1"`+generate, unpack(t, native), model)
	for _, kind := range []string{"linux_arm64_static", "linux_arm64"} {
		t.Run(kind, func(t *testing.T) {
			const libraries = "/usr/aarch64-linux-gnu"
			if _, err := os.Stat(libraries); err != nil && kind == "linux_arm64" {
				need.Skip(t, "needs libc6-arm64-cross in %s", libraries)
			}
			emulated, binary := `"$3" -cpu cortex-a72 -L `+libraries+` "$1"`, unpack(t, kind)
			if out := mustShell(t, t.TempDir(), emulated+" version", binary, model, qemu); !strings.Contains(out, "linux/arm64") ||
				strings.Contains(out, "static") != (kind == "linux_arm64_static") {
				t.Errorf("the version is %q", out)
			}
			if got := mustShell(t, t.TempDir(), emulated+generate, binary, model, qemu); got != want {
				t.Errorf("it writes %q, and the native binary %q", got, want)
			}
		})
	}
}

func TestAnotherModuleUsesTheLibrary(t *testing.T) {
	dir := t.TempDir()
	if err := os.CopyFS(dir, os.DirFS("testdata/consumer")); err != nil {
		t.Fatal(err)
	}
	// Without a network, the sums come from the clone and not from "go mod tidy".
	mustShell(t, dir, `go mod init example.com/consumer && go mod edit -replace github.com/goclust/goclust="$1" &&
		cp "$1/go.sum" . && CGO_ENABLED=0 go build -mod=mod`, clone(t))
	if _, static := linkage(t, filepath.Join(dir, "consumer")); !static {
		t.Error("it is linked dynamically")
	}
	out := mustShell(t, dir, `"$1" launch -n 3 ./consumer "$2"`, unpack(t, native), tinyModel(t))
	if got, want := strings.Join(slices.Sorted(strings.Lines(out)), ""), "rank 0 of 3 has 6\nrank 1 of 3 has 6\nrank 2 of 3 has 6\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}
