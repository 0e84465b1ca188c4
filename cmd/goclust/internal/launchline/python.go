package launchline

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Command returns what a program's ranks run: its Args, after a Python if it is a
// module or a script that cannot run by itself. Output is unbuffered, as under torchrun.
func (l Line) Command(p Program) []string {
	switch {
	case len(p.Args) == 0 || p.Flags.Has(noPython):
	case p.Flags.Has(module):
		return slices.Concat([]string{python(), "-u", "-m"}, p.Args)
	case strings.HasSuffix(p.Args[0], ".py") && (l.isTorchrun() || p.isPlainFile()):
		return slices.Concat([]string{python(), "-u"}, p.Args)
	}
	return p.Args
}

// isTorchrun reports whether the line was written for torchrun, which ignores a script's #! line.
func (l Line) isTorchrun() bool {
	return slices.ContainsFunc(l.Flags, func(f Flag) bool {
		return f.Name == Nodes || f.Name == Standalone || f.Name == LogDir || strings.Contains(f.Typed, "nproc")
	})
}

// isPlainFile is false of a program that can be run, and of a path that only the hosts may have.
func (p Program) isPlainFile() bool {
	path := p.Args[0]
	if _, err := exec.LookPath(path); err == nil {
		return false
	}
	if dir, given := p.Flags.Get("workdir"); given && !filepath.IsAbs(path) {
		path = dir + "/" + path
	}
	if _, err := exec.LookPath(path); err == nil {
		return false
	}
	_, err := os.Stat(path)
	return err == nil
}

// python gives the path of an active environment's Python, since an ssh command activates none.
func python() string {
	if chosen := os.Getenv("PYTHON_EXEC"); chosen != "" {
		return chosen
	}
	const name = "python3"
	path, err := exec.LookPath(name)
	for _, variable := range []string{"VIRTUAL_ENV", "CONDA_PREFIX"} {
		if root := os.Getenv(variable); err == nil && root != "" && path == filepath.Join(root, "bin", name) {
			return path
		}
	}
	return name
}
