// Package machine asks the operating system about this machine's memory, and
// for turns on its cores. It knows nothing of ranks.
package machine
