//go:build cluster || soak

package test

import "fmt"

// inHostsOf returns the start of a command under a local launch, whose ranks then take
// themselves for so many on each of several hosts, and pass control through relays.
func inHostsOf(ranks int) []string {
	const script = `export GOCLUST_HOST=node$((GOCLUST_RANK / $0)) GOCLUST_LOCAL_RANK=$((GOCLUST_RANK % $0)) GOCLUST_LOCAL_SIZE=$0; exec "$@"`
	return []string{"sh", "-c", script, fmt.Sprint(ranks)}
}
