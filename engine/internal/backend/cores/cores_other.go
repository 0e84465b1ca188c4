//go:build !linux

package cores

import (
	"hash/crc64"
	"os"
)

func machine() uint64 {
	name, _ := os.Hostname()
	return crc64.Checksum([]byte(name), crc64.MakeTable(crc64.ISO))
}

func physical() []int { return logical() }
