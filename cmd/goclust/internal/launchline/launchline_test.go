package launchline

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func own(name string) (string, bool) {
	if first, ok := map[string]string{"n": "ranks", "x": "env", "H": "host", "h": "help"}[name]; ok {
		name = first
	}
	switch name {
	case "ranks", "env", "host", "hosts", "workdir", "timeout", "bind-to":
		return name, true
	case "tag", "help":
		return name, false
	}
	return "", false
}

// canonical shows the job's flags, and then each program's with its command.
func canonical(line Line) string {
	show := func(flags Flags) (words []string) {
		for _, flag := range flags {
			words = append(words, flag.Name+"="+flag.Value)
		}
		return words
	}
	text := strings.Join(show(line.Flags), " ")
	for _, program := range line.Programs {
		text += fmt.Sprint(append(show(program.Flags), line.Command(program)...))
	}
	return text
}

func wantParsed(t *testing.T, cases map[string]string) {
	t.Helper()
	for text, want := range cases {
		if line, err := Parse(strings.Fields(text), own); err != nil || canonical(line) != want {
			t.Errorf("%s: got %s and %v, want %s", text, canonical(line), err, want)
		}
	}
}

func TestColons(t *testing.T) {
	wantParsed(t, map[string]string{
		"-n 1 a x : -n 2 b y":      "[ranks=1 a x][ranks=2 b y]",
		"a : b : c":                "[a][b][c]",
		"a -v : -np 2 b x":         "[a -v][ranks=2 b x]",
		"a -v : -x V --ranks=2 b":  "[a -v][env=V ranks=2 b]",
		"cut -d : -f1 : -n 2 b":    "[cut -d : -f1][ranks=2 b]",
		"a : -n 2 cut -d : -f1":    "[a][ranks=2 cut -d : -f1]",
		"a : -- b : -n 2 c":        "[a][b : -n 2 c]",
		"--tag a : --tag b":        "tag=true tag=true[a][b]",
		"cut -d : -f1":             "[cut -d : -f1]",
		"cut -d : -f 1 file":       "[cut -d : -f 1 file]",
		"cut -d : -c 1 file":       "[cut -d : -c 1 file]",
		"sort -t : -n file":        "[sort -t : -n file]",
		"sort -t : -n -k 2 file":   "[sort -t : -n -k 2 file]",
		"awk -F : {print} file":    "[awk -F : {print} file]",
		"tr -s : :":                "[tr -s : :]",
		"echo :":                   "[echo :]",
		"-n 1 -- echo a : -n 2 b":  "[ranks=1 echo a : -n 2 b]",
		"-n 2 -n 2 a -n 3 -n 4 -x": "[ranks=2 ranks=2 a -n 3 -n 4 -x]",
	})
}

func TestSpellings(t *testing.T) {
	wantParsed(t, map[string]string{
		"-env A 1 --env B -env C=3 a":              "[env=A=1 env=B env=C=3 a]",
		"-x A a : -genv B 2 -genvlist C,D b":       "genv=B=2 genv=C genv=D[env=A a][b]",
		"-wdir d a : --wd=e b":                     "[workdir=d a][workdir=e b]",
		"-hosts h,i a : -hosts ./h b : -f f c":     "[host=h,i a][hosts=./h b][hosts=f c]",
		"-hosts scan.go a":                         "[hosts=scan.go a]",
		"--map-by ppr:4:node:OVERSUBSCRIBE a":      "ranks-per-host=4 oversubscribe=true[a]",
		"--output tag,dir=d -bind-to core a":       "tag=true output-dir=d bind-to=core[a]",
		"--allow-run-as-root -l --tag=true a":      "tag=true tag=true[a]",
		"--max_restarts=3 --node_rank 0 --tee 3 a": "max-restarts=3 tag=true[a]",
		"--master_port 29500 --log_dir d a":        "genv=MASTER_PORT=29500 log-dir=d[a]",
	})
}

func TestPython(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("PYTHON_EXEC", "py")
	for path, mode := range map[string]os.FileMode{"plain.py": 0o600, "runs.py": 0o700, "sub/inner.py": 0o600, "env/bin/python3": 0o700} {
		if err := errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, nil, mode)); err != nil {
			t.Fatal(err)
		}
	}
	wantParsed(t, map[string]string{
		"plain.py -m":                      "[py -u plain.py -m]",
		"runs.py":                          "[py -u runs.py]",
		"./runs.py":                        "[./runs.py]",
		"/only/on/hosts.py":                "[/only/on/hosts.py]",
		"-wdir sub inner.py":               "[workdir=sub py -u inner.py]",
		"-m pkg.train x":                   "[module=true py -u -m pkg.train x]",
		"--nproc_per_node 2 ./runs.py":     "ranks-per-host=2[py -u ./runs.py]",
		"--nnodes 1 --no-python ./runs.py": "nnodes=1[no-python=true ./runs.py]",
	})

	env, _ := filepath.Abs("env")
	t.Setenv("PYTHON_EXEC", "")
	t.Setenv("PATH", env+"/bin")
	wantParsed(t, map[string]string{"plain.py": "[python3 -u plain.py]"})
	t.Setenv("VIRTUAL_ENV", env)
	wantParsed(t, map[string]string{"plain.py": "[" + env + "/bin/python3 -u plain.py]"})
}

func TestMistakes(t *testing.T) {
	for text, want := range map[string]string{
		"--new=PRIVATE a":                 "no flag --new",
		"-n":                              "-n needs a value",
		"-genv A":                         "a name and a value",
		"--standalone=no a":               "takes no value",
		"-n 1 -np 2 a":                    "--ranks is given twice",
		"-N 1 -ppn 2 a":                   "--ranks-per-host is given twice",
		"a : --timeout 5 b":               "for the whole job",
		"-N 1 a : -N 2 b":                 "for the whole job",
		": a":                             "on each side",
		"a : : b":                         "on each side",
		"a : -n 2":                        "on each side",
		"a PRIVATE : --new b":             `put "--" before`,
		"a PRIVATE -v : /bin/sh":          "may be its value",
		"a -v : --host h b":               ": -n 1 PROGRAM",
		"--mca btl tcp a":                 "with -x",
		"--rdzv_endpoint=h:1 a":           "run launch once",
		"--node-rank 1 a":                 "run launch once",
		"--nnodes 1:4 a":                  "--heal",
		"--nnodes 0 a":                    "from 1",
		"--map-by node a":                 "only ppr:N:node",
		"--map-by ppr:2:socket a":         "only ppr:N:node",
		"--map-by ppr:2:node:PE=4 a":      `"pe=4"`,
		"--output dir=d:nocopy a":         "no qualifiers",
		"-m --no-python a":                "leave out --no-python",
		"-n 2 -h --whatever --follows it": ErrHelp.Error(),
	} {
		_, err := Parse(strings.Fields(text), own)
		if err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "PRIVATE") {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestEachFlagHasOneMeaning(t *testing.T) {
	seen := make(map[string]bool)
	for names := range missing {
		for name := range strings.FieldsSeq(names) {
			if _, taken := spellings[name]; taken || seen[name] {
				t.Errorf("%s is listed twice", name)
			}
			seen[name] = true
		}
	}
}

// FuzzParse checks that the programs' arguments are the line's own, whole and in order.
func FuzzParse(f *testing.F) {
	for _, seed := range []string{"-n 1 a -v : -genv A B -n 2 b :", "-- a : b", "--map-by ppr:1:node -env", "a -d : : x", "- : ---= :"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		args := strings.Split(text, " ")
		After(args, own)
		line, err := Parse(args, own)
		if err != nil {
			return
		}
		if last := line.Programs[len(line.Programs)-1].Args; !slices.Equal(last, args[len(args)-len(last):]) {
			t.Fatalf("the last program has %q", last)
		}
		rest := text
		for _, program := range line.Programs[:len(line.Programs)-1] {
			var found bool
			if _, rest, found = strings.Cut(rest, strings.Join(program.Args, " ")+" : "); !found {
				t.Fatalf("%q is not in the line, before a colon", program.Args)
			}
		}
	})
}
