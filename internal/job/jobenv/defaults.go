package jobenv

// Defaults lists, with spaces between, each NAME=VALUE that the launcher has set only
// because the user had not, such as GOMAXPROCS. A launcher inside the job chooses them anew.
const Defaults = "GOCLUST_DEFAULTS"

// Marks has a fingerprint of each other launcher's variables that a rank started with.
// [Outer] names only the innermost, and cannot tell torchrun's from those that an agent sets.
const Marks = "GOCLUST_MARKS"
