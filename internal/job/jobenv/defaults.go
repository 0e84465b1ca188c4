package jobenv

// Defaults lists, with spaces between, each NAME=VALUE that the launcher has set only
// because the user had not, such as GOMAXPROCS. A launcher inside the job chooses them anew.
const Defaults = "GOCLUST_DEFAULTS"
