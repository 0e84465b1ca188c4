package launchline

import (
	"slices"
	"strings"
)

const launchOnce = "run launch once, on one machine, with all the hosts in --hosts or --host"

// missing lists flags of mpirun, mpiexec and torchrun that launch lacks, by what to do instead.
var missing = map[string]string{
	"rdzv-backend rdzv-endpoint rdzv-id rdzv-conf": "leave out the --rdzv flags, and " + launchOnce,

	"mca gmca omca pmixmca gpmixmca prtemca tune am": "leave it out, or give a program its MPI's settings as variables with -x",
	"envall genvall":                      "ranks here get all your variables; name each that other hosts need with -x",
	"envnone genvnone unset-env":          `start the program through env, as in "env -u NAME PROGRAM"`,
	"append-env prepend-env":              "give the whole value with -x NAME=VALUE",
	"path":                                "give the program's path, or -x PATH=FOLDERS",
	"s preload-binary":                    "write the program as ./PROGRAM, and it is copied",
	"preload-files":                       "only the program is copied, so copy other files first, as with rsync",
	"app configfile":                      `write the programs on the command line, with ":" between them`,
	"add-host add-hostfile":               "name all the hosts in one --hosts or --host",
	"default-hostfile":                    "name the file in GOCLUST_HOSTS",
	"nolocal skip-launch-node":            "give this machine slots=0 in the host file",
	"rank-by rankmap rankfile rf":         "each host's ranks are consecutive, in the order of the hosts; choose their number with slots=N or --ranks-per-host",
	"bynode byslot bycore order-nodes":    "leave it out to spread the ranks evenly, or give --ranks-per-host",
	"npersocket":                          "give --ranks-per-host and --bind-to socket",
	"cpus-per-proc cpus-per-rank cpu-set": "see --bind-to, or start the program through taskset",
	"cpu-list use-hwthread-cpus":          "give --bind-to hwthread, or start the program through taskset",
	"bind-to-core bind-to-socket":         "give --bind-to core, or --bind-to socket",
	"membind numa-binding":                "give --bind-to numa, or start the program through numactl",
	"report-bindings":                     `run "grep Cpus_allowed_list /proc/self/status" as the program, with --tag`,
	"gpus-per-proc virtual-local-rank":    "choose a GPU by LOCAL_RANK, in the program or in a script that sets CUDA_VISIBLE_DEVICES",
	"local-addr localhost":                "choose a network with --interface",

	"display display-map display-allocation do-not-launch":                 "--dry-run prints each rank's host",
	"outfile-pattern errfile-pattern":                                      "--output-dir DIR writes a file for each rank and stream",
	"r redirects":                                                          "--output-dir DIR writes a file for each rank and stream; add >/dev/null to hide them",
	"local-ranks-filter duplicate-stdout-filters duplicate-stderr-filters": "give --tag and filter with grep, or read the files of --output-dir",
	"prepend-pattern timestamp-output xml xterm":                           "--tag starts each line with its rank",
	"merge-stderr-to-stdout":                                               "add 2>&1",
	"stdin":                                                                "rank 0 gets stdin; to give it none, add </dev/null",

	"get-stack-traces":                          "--timeout says where the ranks of a goclust program wait, and SIGQUIT makes any Go program print its stacks",
	"spawn-timeout":                             "--lost-after bounds each step of a start, and --timeout the whole job",
	"disable-auto-cleanup enable-recovery":      "a failure ends the job; see --max-restarts and --heal",
	"forward-signals signals-to-handle":         "SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1 and SIGUSR2 always reach the ranks, so leave it out",
	"launcher launcher-exec bootstrap rmk":      "launch uses the ssh on your PATH, and finds a Slurm or PBS allocation itself, so leave it out",
	"enable-x disable-x":                        "set ForwardX11 in ~/.ssh/config",
	"prefix noprefix launch-agent":              "goclust copies itself to each host, so leave it out",
	"run-path":                                  "leave it out, and the script is run by Python",
	"V version info":                            `run "goclust version"`,
	"v verbose debug-daemons q quiet":           `leave it out; "goclust doctor" examines the hosts, and "goclust status" a running job`,
	"monitor-interval start-method role":        "leave it out",
	"shutdown-timeout":                          "ranks have 2 s to exit after a signal, so leave it out",
	"logs-specs event-log-handler":              "leave it out, and see --output-dir",
	"print-all-exitcodes pmi-port usize":        "leave it out",
	"disable-hostname-propagation hybrid-hosts": "leave it out",
}

// insteadOf returns "" for a flag that is not listed.
func insteadOf(name string) string {
	for names, advice := range missing {
		if slices.Contains(strings.Fields(names), name) {
			return advice
		}
	}
	return ""
}
