//go:build libmpi

#include "mapped.h"

#include <string.h>

#define LOAD(pointer) __atomic_load_n(pointer, __ATOMIC_ACQUIRE)
#define INDEX_MASK 0x3ffffff /* of a handle */

/* These are as in internal/calls/onesided/epoch.go. */
enum { NO_EPOCH, AFTER_FENCE, FENCED, STARTED, LOCKED, LOCKED_ALL };
enum { EXCLUDED };

struct mapped mapped;

/* Returns a rank's part if it is mapped, and open to an epoch of some kind or a later one. */
static const struct mapped_part *open_part(uint32_t win, uintptr_t rank, int first_kind) {
    uint32_t index = win & INDEX_MASK;
    const struct mapped_window *w = index < 256 ? LOAD(&mapped.windows[index]) : NULL;
    if (!w || w->handle != win || rank >= LOAD(&w->size) || !w->parts[rank].base) return NULL;
    int kind = LOAD(w->access);
    int for_some = kind == STARTED || kind == LOCKED;
    return kind < first_kind || (for_some && LOAD(&w->targets[rank]) == EXCLUDED) ? NULL : &w->parts[rank];
}

static int is_on_host(intptr_t buffer) {
    uintptr_t *next = LOAD(mapped.after_mark);
    return buffer >= 4096 && next && !LOAD(next); /* the special addresses are small or negative */
}

static int copy(struct call *call, enum shortcut way) {
    const intptr_t *words = call->words;
    uintptr_t count = words[1], disp = words[4], offset;
    uint32_t type = words[2];
    const struct mapped_part *part = open_part(words[7], words[3], FENCED);
    if (!part || !is_on_host(words[0])) return 0;
    if (type == 0 || mapped.types[type & 0xff] != type || (uint32_t)words[6] != type || (uintptr_t)words[5] != count) return 0;
    if (count > part->bytes || __builtin_mul_overflow(disp, part->disp_unit, &offset) || offset > part->bytes) return 0;
    size_t bytes = count * (type >> 8 & 0xff);
    if (bytes > part->bytes - offset) return 0;

    char *here = (char *)words[0], *there = part->base + offset;
    current_call = call; /* so that a bad pointer is explained */
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    memmove(way == PUT ? there : here, way == PUT ? here : there, bytes);
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
    current_call = NULL;
    return 1;
}

int serve_mapped(struct call *call) {
    enum shortcut way = mapped.shortcuts[call->entry->server];
    if (way != FLUSH) return copy(call, way);
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    return open_part(call->words[1], call->words[0], LOCKED) != NULL;
}
