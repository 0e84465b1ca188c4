/* Puts, gets and flushes on parts of windows that lie in this process. Entering Go would
 * take several times as long as they do. Change it together with internal/calls/onesided/mapped.go. */
#ifndef GOCLUST_MAPPED_H
#define GOCLUST_MAPPED_H

#include "guest.h"

enum shortcut { NO_SHORTCUT, PUT, GET, FLUSH };

struct mapped_part {
    char *base; /* null if it is not in this process */
    uintptr_t bytes, disp_unit;
};

struct mapped_window {
    uint32_t handle;
    uint32_t size; /* 0 once it has failed */
    const int32_t *access;
    const uint32_t *targets;
    const struct mapped_part *parts;
};

struct mapped {
    uint8_t shortcuts[1024];            /* by an entry's server */
    uint32_t types[256];                /* the predefined ones without gaps, by their last byte */
    struct mapped_window *windows[256]; /* the first ones, by the index in their handles */
    uintptr_t *const *after_mark;       /* see object.OnlyHost */
};
extern HIDDEN struct mapped mapped;

/* Carries out a call that has a shortcut, if nothing is wrong or unusual. Otherwise it does nothing, and returns 0. */
HIDDEN int serve_mapped(struct call *call);

#endif
