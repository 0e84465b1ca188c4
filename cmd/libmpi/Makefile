# Builds the MPI library in OUT: lib, include and their pkg-config files.
OUT ?= ../../bin/mpi
WORK ?= $(OUT)/../mpi-work
CFLAGS ?= -O2

LIB = $(OUT)/lib
FRONT_FLAGS = $(CFLAGS) -std=gnu11 -Wall -Wno-array-parameter -fPIC -fno-strict-aliasing -fno-semantic-interposition -shared -Ifront -Wl,-z,defs
FRONT_LIBS = -ldl
SHARED = front/core.c front/local.c

.PHONY: all core generated
.DELETE_ON_ERROR:

all: core

include fortran.mk
include glibc.mk
include launch.mk

# It resolves names in Go, as goclust itself does.
# Go preempts only at calls there, since the signal that it would send could cut short a sleep of the program.
core:
	CGO_ENABLED=1 CC="$(CC)" go build -buildmode=c-shared -tags libmpi,netgo -ldflags '-w -X runtime.godebugDefault=asyncpreemptoff=1 -extldflags "$(OLD_HOMES)" $(GO_LDFLAGS)' -o $(WORK)/libgoclust-mpi.so .
	mkdir -p $(LIB) && cp -pu --remove-destination $(WORK)/libgoclust-mpi.so $(LIB)

# The generator runs on this machine, whatever the library is for.
generated:
	GOOS= GOARCH= go run ./internal/generate $(WORK)
	mkdir -p $(LIB) && cp -Rpu $(WORK)/include $(OUT)

include c.mk
