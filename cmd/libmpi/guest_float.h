/* Go's runtime needs the default arithmetic: it divides by zero, and expects no trap. And ranks
 * must round alike. A program with modes of its own gets them back, and its flags as it left them.
 * Any other pays only for one reading of the register, which may take 6 ns. */
#include <stdint.h>

#if defined(__x86_64__)

typedef uint32_t float_state;

#define DEFAULT_MODES 0x1f80
#define FLAGS 0x3f

static inline float_state use_default_floats(void) {
    float_state state = __builtin_ia32_stmxcsr();
    if ((state & ~FLAGS) != DEFAULT_MODES) __builtin_ia32_ldmxcsr(DEFAULT_MODES | (state & FLAGS));
    return state;
}

static inline void restore_floats(float_state state) {
    if ((state & ~FLAGS) != DEFAULT_MODES) __builtin_ia32_ldmxcsr(state);
}

#elif defined(__aarch64__)

typedef struct {
    uint64_t modes, flags;
} float_state;

static inline float_state use_default_floats(void) {
    float_state state = {0};
    __asm__ volatile("mrs %0, fpcr" : "=r"(state.modes));
    if (state.modes) {
        __asm__ volatile("mrs %0, fpsr" : "=r"(state.flags));
        __asm__ volatile("msr fpcr, xzr");
    }
    return state;
}

static inline void restore_floats(float_state state) {
    if (state.modes) {
        __asm__ volatile("msr fpsr, %0" : : "r"(state.flags));
        __asm__ volatile("msr fpcr, %0" : : "r"(state.modes));
    }
}

#else
#error "the MPI library is for amd64 and arm64"
#endif
