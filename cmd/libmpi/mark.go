//go:build libmpi

package main

/*
#define _GNU_SOURCE
#include <dlfcn.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <string.h>

// The loader adds each library to the end of its list. The front loads the core by its full path.
static void *move_mark(const char **why) {
	static struct link_map *mark;
	char path[PATH_MAX + 32];
	Dl_info core;
	dladdr(&mark, &core);
	int folder = strrchr(core.dli_fname, '/') - core.dli_fname;
	snprintf(path, sizeof path, "%.*s/libgoclust-mark.so", folder, core.dli_fname);
	if (mark) dlclose(mark);
	mark = dlopen(path, RTLD_LAZY);
	*why = dlerror();
	return mark ? &mark->l_next : NULL;
}
*/
import "C"

import (
	"errors"
	"runtime"

	"github.com/goclust/goclust/cmd/libmpi/internal/abi"
	"github.com/goclust/goclust/cmd/libmpi/internal/object"
)

func init() {
	object.MoveMark = func() (abi.Address, error) {
		runtime.LockOSThread() // whose text dlerror returns
		defer runtime.UnlockOSThread()
		var why *C.char
		next := C.move_mark(&why)
		if next == nil {
			return 0, errors.New(C.GoString(why))
		}
		return abi.Address(next), nil
	}
}
