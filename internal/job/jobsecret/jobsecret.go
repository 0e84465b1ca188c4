// Package jobsecret reads the secret of a job whose launcher gives it none, from
// a file that only its user can read.
package jobsecret

import (
	"cmp"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"unicode/utf8"

	"github.com/goclust/goclust/internal/job/jobenv"
	"github.com/goclust/goclust/internal/sys/textfile"
)

const (
	shortest = 16
	longest  = 4096
)

func errorf(format string, args ...any) error { return jobenv.HostError(fmt.Sprintf(format, args...)) }

// Folder returns the user's folder of settings, or "" if there is no home. It is
// the same on macOS, so that one recipe serves for every host.
func Folder() string {
	if dir := os.Getenv("XDG_CONFIG_HOME"); dir != "" {
		return filepath.Join(dir, "goclust")
	}
	if home := os.Getenv("HOME"); home != "" {
		return filepath.Join(home, ".config", "goclust")
	}
	return ""
}

// Path returns path, or by default "secret" in [Folder].
func Path(path string) string { return cmp.Or(path, filepath.Join(Folder(), "secret")) }

// Lasting returns the user's own secret, from the variable or else the file. It guards a
// known port for months, so it must be long in either.
func Lasting(path string) (string, error) {
	secret := strings.TrimSpace(os.Getenv(jobenv.Secret))
	switch {
	case secret == "":
		return Read(path)
	case len(secret) < shortest || asText(secret) != secret:
		return "", errorf("for --accept, %s must be text of at least %d characters; make it with: head -c 32 /dev/urandom | base64", jobenv.Secret, shortest)
	}
	return secret, nil
}

// Read returns the secret in the file at [Path], in a form that a variable can hold.
func Read(path string) (string, error) {
	if path == "" && Folder() == "" {
		return "", errorf("the job needs a secret, and there is no HOME to find one in; name a file with --secret-file, or set %s", jobenv.Secret)
	}
	path = Path(path)
	// Without O_NONBLOCK, a named pipe would hold the open up for ever.
	f, err := os.OpenFile(path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if errors.Is(err, fs.ErrNotExist) {
		return "", errorf("the job needs a secret, the same on every host, in %s or in a file; make that with: %s", jobenv.Secret, recipe(path))
	}
	if err != nil {
		return "", errorf("cannot read the job's secret: %v", err)
	}
	defer f.Close()
	if err := checkPrivate(f); err != nil {
		return "", err
	}
	wrongLength := errorf("the secret in %s must have from %d to %d characters; make one with: %s", path, shortest, longest, recipe(path))
	data, err := textfile.ReadBytes(f, longest)
	switch {
	case errors.Is(err, textfile.ErrTooLarge):
		return "", wrongLength
	case err != nil:
		return "", errorf("cannot read the job's secret in %s: %v", path, err)
	}
	secret, err := textfile.Decode(data)
	if err != nil {
		secret = string(data) // random bytes are a good secret too
	}
	secret = strings.TrimSpace(secret)
	if len(secret) < shortest {
		return "", wrongLength
	}
	return asText(secret), nil
}

func asText(secret string) string {
	if utf8.ValidString(secret) && !strings.Contains(secret, "\x00") {
		return secret
	}
	return hex.EncodeToString([]byte(secret))
}

func checkPrivate(f *os.File) error {
	info, err := f.Stat()
	if err != nil {
		return errorf("cannot read the job's secret: %v", err)
	}
	owner := int(info.Sys().(*syscall.Stat_t).Uid)
	switch {
	case !info.Mode().IsRegular():
		return errorf("the secret's file %s is not a plain file; name one that is", f.Name())
	case owner != os.Geteuid():
		return errorf("the secret's file %s belongs to another user; name one of your own", f.Name())
	case info.Mode().Perm()&0o077 != 0:
		return errorf("the secret's file %s is open to other users (mode %04o); run: chmod 600 %s", f.Name(), info.Mode().Perm(), quote(f.Name()))
	}
	return nil
}

// recipe is a shell command that makes a secret at path.
func recipe(path string) string {
	return fmt.Sprintf("(umask 077; mkdir -p %s; head -c 32 /dev/urandom | base64 >%s)", quote(filepath.Dir(path)), quote(path))
}

func quote(path string) string {
	if strings.HasPrefix(path, "-") {
		path = "./" + path
	}
	return "'" + strings.ReplaceAll(path, "'", `'\''`) + "'"
}
