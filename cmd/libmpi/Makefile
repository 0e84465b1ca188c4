# Builds the MPI library in OUT: lib, include and their pkg-config files.
OUT ?= ../../bin/mpi
WORK ?= $(OUT)/../mpi-work
CFLAGS ?= -O2

MACHINE := $(shell $(CC) -dumpmachine 2>/dev/null)
ifeq ($(findstring linux,$(MACHINE)),)
$(error the MPI library needs a C compiler for Linux, and "$(CC)" is none; install gcc, or name one in CC)
endif

LIB = $(OUT)/lib
FRONT_FLAGS = $(CFLAGS) -std=gnu11 -Wall -Wno-array-parameter -fPIC -fno-strict-aliasing -fno-semantic-interposition -shared -Ifront -Wl,-z,defs
FRONT_LIBS = -ldl

.PHONY: all core generated
.DELETE_ON_ERROR:

all: core

include fortran.mk
include glibc.mk
include launch.mk

# It resolves names in Go, as goclust itself does.
# Go preempts only at calls there, since the signal that it would send could cut short a sleep of the program.
# It links in another folder, so it needs full paths, which may have spaces.
core:
	CGO_ENABLED=1 CC="$(CC)" go build -buildmode=c-shared -tags libmpi,netgo -o $(WORK)/libgoclust-mpi.so \
		-ldflags "-w -X runtime.godebugDefault=asyncpreemptoff=1 -extldflags \"$(foreach home,$(OLD_HOMES),'$(abspath $(home))')\" $(GO_LDFLAGS)" .
	mkdir -p $(LIB) && cp -pu --remove-destination $(WORK)/libgoclust-mpi.so $(LIB)

# The generator runs on this machine, whatever the library is for.
generated:
	GOOS= GOARCH= go run ./internal/generate $(WORK)
	mkdir -p $(LIB) && cp -Rpu $(WORK)/include $(OUT)

include c.mk
