package launchline

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
)

type arity int

const (
	noValue arity = iota
	oneValue
	nameAndValue // NAME VALUE, or NAME=VALUE
)

// A spelling says what a flag means here.
type spelling struct {
	takes arity
	ours  string // the flag that gets its value
	// means is for a flag whose value decides what it stands for. It may return no flags.
	means   func(value string) (Flags, error)
	instead string // what to do, for a flag that we do not have
	boolean bool   // it is our own switch, which may be given true or false
}

func value(ours string) spelling { return spelling{takes: oneValue, ours: ours} }

func decides(means func(string) (Flags, error)) spelling {
	return spelling{takes: oneValue, means: means}
}

func fixed(flags ...Flag) spelling {
	return spelling{means: func(string) (Flags, error) { return flags, nil }}
}

// spellings are those of Open MPI's mpirun, MPICH's mpiexec and torchrun, with "-" for "_".
var spellings = map[string]spelling{
	"np":          value("ranks"),
	"c":           value("ranks"),
	"hostfile":    value("hosts"),
	"machinefile": value("hosts"),
	"f":           value("hosts"),

	"N":              value("ranks-per-host"),
	"ppn":            value("ranks-per-host"),
	"perhost":        value("ranks-per-host"),
	"npernode":       value("ranks-per-host"),
	"nproc-per-node": value("ranks-per-host"),
	"pernode":        fixed(Flag{Name: "ranks-per-host", Value: "1"}),
	"map-by":         decides(mapBy),
	"nnodes":         decides(nodeCount),
	"standalone":     {ours: Standalone},
	"node-rank":      decides(nodeRank),

	"genv":        {takes: nameAndValue, ours: JobEnv},
	"set-env":     value("env"),
	"envlist":     decides(eachOf("env")),
	"genvlist":    decides(eachOf(JobEnv)),
	"master-addr": decides(variable("MASTER_ADDR")),
	"master-port": decides(variable("MASTER_PORT")),

	"wdir":         value("workdir"),
	"wd":           value("workdir"),
	"iface":        value("interface"),
	"max-restarts": value("max-restarts"),

	"output-filename":  value("output-dir"),
	"output-directory": value("output-dir"),
	"log-dir":          value(LogDir),
	"output":           decides(outputOptions),
	"tag-output":       {ours: "tag"},
	"prepend-rank":     {ours: "tag"},
	"l":                {ours: "tag"},
	"tee":              decides(tee),
	"t":                decides(tee),

	"m":         {ours: module},
	"module":    {ours: module},
	"no-python": {ours: noPython},

	// These ask for what launch does anyway.
	"allow-run-as-root":       fixed(),
	"nooversubscribe":         fixed(Flag{Name: "oversubscribe", Value: "false"}),
	"report-state-on-timeout": fixed(),
}

// Spellings returns the other launchers' flags that launch takes, each with the one
// that gets its value, or "" if it stands for more than that.
func Spellings() map[string]string {
	ours := make(map[string]string)
	for name, s := range spellings {
		ours[name] = s.ours
	}
	return ours
}

// lookUp returns the zero spelling for a flag that nobody has.
func lookUp(typed string, own Own) spelling {
	switch typed { // with one dash, MPICH means something else by these
	case "-env":
		return spelling{takes: nameAndValue, ours: "env"}
	case "-hosts":
		return spelling{takes: oneValue, ours: "hosts", means: fileOrList}
	}
	name := strings.TrimPrefix(typed[1:], "-")
	switch first, takesValue := own(name); {
	case first != "" && takesValue:
		return value(first)
	case first != "":
		return spelling{ours: first, boolean: true}
	}
	name = strings.ReplaceAll(name, "_", "-")
	if s, ok := spellings[name]; ok {
		return s
	}
	return spelling{instead: insteadOf(name)}
}

func (u use) translate() (Flags, error) {
	switch {
	case u.instead != "":
		return nil, fmt.Errorf("launch has no %s; %s", u.typed, u.instead)
	case u.ours == "" && u.means == nil:
		return nil, fmt.Errorf("launch has no flag %s", u.typed)
	case u.lacksValue() && u.takes == nameAndValue:
		return nil, fmt.Errorf("%s needs a name and a value", u.typed)
	case u.lacksValue():
		return nil, fmt.Errorf("%s needs a value", u.typed)
	case u.takes == noValue && len(u.values) > 0 && !u.boolean:
		return nil, fmt.Errorf("%s takes no value", u.typed)
	}
	text := "true"
	if len(u.values) > 0 {
		text = strings.Join(u.values, "=")
	}
	if u.means == nil {
		return Flags{{u.ours, text, u.typed}}, nil
	}
	meant, err := u.means(text)
	if err != nil {
		return nil, fmt.Errorf("%s %s: %w", u.typed, text, err)
	}
	var flags Flags
	for _, flag := range meant {
		flags = append(flags, Flag{flag.Name, flag.Value, u.typed})
	}
	return flags, nil
}

func fileOrList(text string) (Flags, error) {
	if info, err := os.Stat(text); err == nil && !info.IsDir() || strings.Contains(text, "/") && !strings.Contains(text, "://") {
		return Flags{{Name: "hosts", Value: text}}, nil
	}
	return Flags{{Name: "host", Value: text}}, nil
}

func eachOf(ours string) func(string) (Flags, error) {
	return func(list string) (flags Flags, _ error) {
		for name := range strings.SplitSeq(list, ",") {
			flags = append(flags, Flag{Name: ours, Value: name})
		}
		return flags, nil
	}
}

func variable(name string) func(string) (Flags, error) {
	return func(text string) (Flags, error) { return Flags{{Name: JobEnv, Value: name + "=" + text}}, nil }
}

// mapBy takes Open MPI's [ppr:N:node][:OVERSUBSCRIBE].
func mapBy(text string) (flags Flags, _ error) {
	words := strings.Split(strings.ToLower(text), ":")
	switch {
	case len(words) >= 3 && words[0] == "ppr" && words[2] == "node":
		flags, words = Flags{{Name: "ranks-per-host", Value: words[1]}}, words[3:]
	case len(words) > 1 && words[0] == "":
		words = words[1:]
	default:
		return nil, errors.New("only ppr:N:node is taken, since each host's ranks are consecutive; " +
			"leave it out to spread the ranks evenly, or give --ranks-per-host and --bind-to")
	}
	for _, word := range words {
		if word != "oversubscribe" && word != "nooversubscribe" {
			return nil, fmt.Errorf("launch has no %q; leave that out, and see --bind-to", word)
		}
		flags = append(flags, Flag{Name: "oversubscribe", Value: strconv.FormatBool(word == "oversubscribe")})
	}
	return flags, nil
}

// outputOptions takes Open MPI's list, such as tag,dir=logs.
func outputOptions(list string) (flags Flags, _ error) {
	for option := range strings.SplitSeq(list, ",") {
		switch name, dir, _ := strings.Cut(option, "="); strings.ToLower(name) {
		case "tag":
			flags = append(flags, Flag{Name: "tag", Value: "true"})
		case "dir", "directory":
			if strings.Contains(dir, ":") {
				return nil, errors.New("a folder takes no qualifiers; give --output-dir DIR")
			}
			flags = append(flags, Flag{Name: "output-dir", Value: dir})
		default:
			return nil, errors.New("only tag and dir=DIR are taken; see --tag and --output-dir")
		}
	}
	return flags, nil
}

// tee is torchrun's choice of streams to show with their rank. All of them are always shown.
func tee(streams string) (Flags, error) {
	switch streams {
	case "0":
		return nil, nil
	case "3":
		return Flags{{Name: "tag", Value: "true"}}, nil
	}
	return nil, errors.New("both streams of all ranks are treated alike; give --tag and --output-dir")
}

func nodeCount(text string) (Flags, error) {
	least, most, _ := strings.Cut(text, ":")
	if n, err := strconv.Atoi(least); err != nil || n < 1 {
		return nil, errors.New("give a number of hosts from 1")
	}
	if cmp.Or(most, least) != least {
		return nil, errors.New("give one number; a job whose hosts come and go needs --heal, and a program written for that")
	}
	return Flags{{Name: Nodes, Value: least}}, nil
}

func nodeRank(text string) (Flags, error) {
	if text != "0" {
		return nil, errors.New(launchOnce)
	}
	return nil, nil
}
