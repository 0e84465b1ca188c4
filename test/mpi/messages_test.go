//go:build mpi

package mpi

import "testing"

func TestMessages(t *testing.T) { conforms(t, "messages.c", 2, 1, 3) }

func TestRequests(t *testing.T) { conforms(t, "requests.c", 2, 1, 3) }
