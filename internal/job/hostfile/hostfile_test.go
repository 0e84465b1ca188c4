package hostfile

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// hostOfEachRank places n ranks and names their hosts in rank order.
func hostOfEachRank(hosts []Host, n int, oversubscribe bool) (string, error) {
	shares, err := Place(hosts, n, oversubscribe)
	var names []string
	for _, share := range shares {
		if share.First != len(names) {
			return "shares that do not follow each other", nil
		}
		names = append(names, slices.Repeat([]string{share.Host.Name}, share.Count)...)
	}
	return strings.Join(names, " "), err
}

// check compares with want, which is a host for each rank or "error: WORD".
func check(t *testing.T, got string, err error, want string) {
	t.Helper()
	if word, ok := strings.CutPrefix(strings.TrimSpace(want), "error: "); ok {
		if err == nil || !strings.Contains(strings.ToLower(err.Error()), strings.ToLower(word)) {
			t.Fatalf("got %q and error %v, want an error about %q", got, err, word)
		}
	} else if want = strings.Join(strings.Fields(want), " "); err != nil || got != want {
		t.Fatalf("got %q and error %v, want %q", got, err, want)
	}
}

func checkList(t *testing.T, list List, err error, want string) {
	t.Helper()
	var got string
	if err == nil {
		got, err = hostOfEachRank(list.Hosts, Slots(list.Hosts), false)
	}
	check(t, got, err, want)
}

func samples(t testing.TB) []string {
	paths, err := filepath.Glob("testdata/*.hosts")
	if err != nil || len(paths) == 0 {
		t.Fatalf("no samples: %v", err)
	}
	return paths
}

func contents(t testing.TB, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func TestSamples(t *testing.T) {
	for _, path := range samples(t) {
		t.Run(filepath.Base(path), func(t *testing.T) {
			// Not Read, whose errors would hold the wanted word in the file's name.
			list, err := Parse(contents(t, path))
			checkList(t, list, err, string(contents(t, strings.TrimSuffix(path, "hosts")+"want")))
		})
	}
}

func TestKindredForms(t *testing.T) {
	for text, want := range map[string]string{
		"a slots = 2\rb":                    "a a b",
		"a\u00a0slots=2\n\ufeffb\n\x1a":     "a a b",
		"\x00a\x00:\x002":                   "a a",
		"a\x00:\x002\x00":                   "a a",
		"a, b slots=2":                      "a a b b",
		"a slots=2, b":                      "a a b",
		"a,2\n\"b\";\"1\"":                  "a a b",
		"a np=2 # caf\xe9":                  "a a",
		"a max_slots=2":                     "a a",
		"Node\nnode":                        "Node Node",
		"a 1 ops@b 2":                       "a b b",
		"r[1-2]n[9-10]":                     "r1n9 r1n10 r2n9 r2n10",
		"192.0.2.[1-2]:2":                   "192.0.2.1 192.0.2.1 192.0.2.2 192.0.2.2",
		"fe80::1%eth0":                      "fe80::1%eth0",
		`["a:2", "b"]`:                      "a a b",
		`{"hosts":[{"ssh":"a","slots":2}]}`: "a a",
		`[{"ssh":"a","slots":2.0},{"ssh":"b","slots":"1"}]`: "a a b",
		"// lab\n[\"a\", # old\n\"ssh://b\"]":               "a b",
		`[{"ssh":"a","env":["X=#/*"]}]`:                     "a",
		`[{"ssh":"a","slots":"N/A"}]`:                       "error: entry 1: slots",
		"a\nMy cluster":                                     "error: line 2",
		"host,slots\na,2":                                   `error: "slots" is not a host`,
		"a slots 2":                                         `error: "slots" is not expected`,
		"a slots=2 spare":                                   "error: spare",
		"a slots=2 slots=3":                                 "error: twice",
		"a port=70000":                                      "error: port",
		"a:0,b":                                             "b",
		"a 0 b 2":                                           "b b",
		"a:22 slots=0\nb":                                   "b",
		"ssh://a:22 slots=0\na\nb":                          "b",
		"ssh://a:2222 slots=0\na":                           "a",
		"a slots=0 max_slots=4\nb":                          "b",
		"N2 slots=0\nops@n[1-3]":                            "n1 n3",
		`[{"ssh":"a","slots":0},"b"]`:                       "b",
		"a slots=0":                                         "error: every host has slots=0",
		"a slots=0 slots=2":                                 "error: twice",
		"a:":                                                "error: slots",
		"slots=2":                                           "error: no host",
		"x@a user=y":                                        "error: user",
		"-x@a":                                              "error: user",
		"a$b":                                               "error: not a host name",
		"http://a":                                          "error: ssh://",
		"n[3-1]":                                            "error: range",
		"n1-3]":                                             "error: bracket",
		"n[1-999][1-999]":                                   "error: range",
		"n[1-9] slots=1000000":                              "error: slots in all",
		"a\n/* b":                                           "error: line 2",
		"\x7fELF\x02\x01\x00":                               "error: not text",
		"[\n{\"ssh\": \"a\"},\n]":                           "error: line 3",
		`[{"host": "a"}]`:                                   `error: "ssh"`,
	} {
		t.Run(text, func(t *testing.T) {
			list, err := Parse([]byte(text))
			checkList(t, list, err, want)
		})
	}
}

func TestUsersAndPorts(t *testing.T) {
	for text, want := range map[string][]Host{
		"ops@a slots=2 port=2222":       {{Name: "a", User: "ops", Port: 2222, Slots: 2}},
		"a:2222 slots=2 username=ops":   {{Name: "a", User: "ops", Port: 2222, Slots: 2}},
		"ssh://ops@[2001:db8::1]:22/":   {{Name: "2001:db8::1", User: "ops", Port: 22, Slots: 1}},
		"me@example.test@a":             {{Name: "a", User: "me@example.test", Slots: 1}},
		"a port=1\na port=2":            {{Name: "a", Port: 1, Slots: 1}, {Name: "a", Port: 2, Slots: 1}},
		"a slots=1 max-slots=4\na:2\n ": {{Name: "a", Slots: 3, MaxSlots: 6}},
	} {
		list, err := Parse([]byte(text))
		if err != nil || !slices.Equal(list.Hosts, want) || list.Warnings != nil {
			t.Errorf("%q gives %+v, %v; want %+v", text, list, err, want)
		}
	}
}

func TestReadNamesTheFile(t *testing.T) {
	list, err := Read("testdata/hydra-colon-22.hosts")
	if err != nil || len(list.Warnings) != 1 || !strings.Contains(list.Warnings[0], `colon-22.hosts: "gca:22" means 22 slots`) {
		t.Errorf("got warnings %q and error %v", list.Warnings, err)
	}
	for path, want := range map[string]string{
		"testdata/absent":             "error: testdata/absent: no such file",
		"testdata/bad-key-typo.hosts": "error: typo.hosts: line 1",
		"/dev/zero":                   "error: larger than",
	} {
		list, err := Read(path)
		checkList(t, list, err, want)
	}
}

func TestAllocation(t *testing.T) {
	try := func(env map[string]string, want string) {
		t.Helper()
		list, err := Allocation(func(name string) string { return env[name] })
		checkList(t, list, err, want)
	}
	rows := strings.Split(strings.TrimSpace(string(contents(t, "testdata/slurm-tasks-per-node.tsv"))), "\n")
	for _, row := range rows[1:] {
		cells := strings.Split(row, "\t")
		try(map[string]string{"SLURM_JOB_NODELIST": cells[0], "SLURM_TASKS_PER_NODE": cells[1]}, cells[2])
	}
	try(map[string]string{"SLURM_JOB_NODELIST": "n[1-2]"}, "n1 n2")
	try(map[string]string{"SLURM_JOB_NODELIST": "n[1-2"}, `error: "n[1-2"`)
	try(map[string]string{"PBS_NODEFILE": "testdata/pbs-interleaved.hosts"}, "gca gca gcb gcb")
}

func TestPlace(t *testing.T) {
	for _, c := range []struct {
		hosts         string
		n             int
		oversubscribe bool
		want          string
	}{
		{"a:4,b:4", 4, false, "a a b b"},
		{"a:4,b:4,c:4", 2, false, "a b"},
		{"a:4,b:4,c:4", 5, false, "a a b b c"},
		{"a:1,b:8,c:2", 7, false, "a b b b b c c"},
		{"a,b", 3, false, "error: --oversubscribe"},
		{"a:2,b", 5, true, "a a a b b"},
		{"a slots=1 max_slots=1\nb", 4, true, "a b b b"},
		{"a slots=1 max_slots=2", 3, true, "error: max_slots"},
		{"a", 0, true, "error: from 1"},
		{"a", MaxRanks + 1, true, "error: from 1"},
	} {
		list, err := Parse([]byte(c.hosts))
		if err != nil {
			t.Fatal(err)
		}
		got, err := hostOfEachRank(list.Hosts, c.n, c.oversubscribe)
		check(t, got, err, c.want)
	}
}

func FuzzParse(f *testing.F) {
	for _, path := range samples(f) {
		f.Add(contents(f, path))
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		list, err := Parse(data)
		if err != nil {
			if strings.ContainsAny(err.Error(), "\r\n") {
				t.Fatalf("the error is not one line: %q", err)
			}
			return
		}
		for _, h := range list.Hosts {
			if h.Name == "" || h.Name[0] == '-' || strings.HasPrefix(h.User, "-") ||
				strings.ContainsAny(h.Name+h.User, " \t\n$`'\"\\;&|<>()[]*") {
				t.Fatalf("%+v is not safe to give to ssh", h)
			}
			if h.Slots < 1 || h.Port < 0 || h.Port > maxPort || h.MaxSlots != 0 && h.MaxSlots < h.Slots {
				t.Fatalf("%+v has a number out of range", h)
			}
		}
		if shares, err := Place(list.Hosts, Slots(list.Hosts), false); err != nil || len(shares) != len(list.Hosts) {
			t.Fatalf("filling %d hosts gives %d shares and error %v", len(list.Hosts), len(shares), err)
		}
	})
}

func TestLongListsAreRefusedBeforeTheyAreSplit(t *testing.T) {
	for _, text := range []string{strings.Repeat("a,", maxListSize/2+1), "[" + strings.Repeat(`"a",`, maxListSize/4) + `"a"]`} {
		if _, err := Parse([]byte(text)); !errors.Is(err, errLongList) {
			t.Errorf("%s gives %v", quote(text), err)
		}
	}
}

func TestOneWarningServesForEveryHost(t *testing.T) {
	if list, err := Parse([]byte("a:22\nb:22\n")); err != nil || len(list.Warnings) != 1 {
		t.Errorf("got warnings %q and error %v", list.Warnings, err)
	}
}
