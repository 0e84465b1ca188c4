// A stand-in for libcuda.so.1, for tests only. docs/testing.md lists its settings.
// Each function is compiled against its declaration in NVIDIA's cuda.h.
#pragma once
#define _GNU_SOURCE
#include <cuda.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "kernel.h"

#ifdef NANO // a Jetson Nano on JetPack 4, whose driver has the older symbols
#undef cuDevicePrimaryCtxRelease
#undef cuIpcOpenMemHandle
enum { nano = 1 };
#else
enum { nano = 0 };
#endif

struct CUctx_st {
  int ordinal, gpu; // as this process numbers it, and as the machine does
  int users;
  _Atomic CUresult fault; // lasts as long as the context
  CUstream streams;       // a list, of which the last is the default stream
  CUstream standard;
};

struct CUfunc_st {
  const Kernel *kernel;
  CUcontext context;
};

// Op is a piece of work in a stream or a graph.
typedef struct Op {
  struct Op *next;
  enum { COPY, FILL, LAUNCH } kind;
  void *dst;
  const void *src;
  size_t size;
  int value;
  const Kernel *kernel;
  Dim grid, block;
  _Alignas(16) char params[512];
} Op;

// lock guards every stream, event, context and allocation.
extern pthread_mutex_t lock;
static inline void unlock(int *unused) { pthread_mutex_unlock(&lock); }
#define LOCKED __attribute__((cleanup(unlock))) int locked = pthread_mutex_lock(&lock)

// ENTER starts a call that needs a current context, which it names c.
#define ENTER                                \
  CUcontext c = current();                   \
  if (!c) return CUDA_ERROR_INVALID_CONTEXT; \
  LOCKED;                                    \
  if (c->fault) return c->fault

// device.c
long setting(const char *name, long otherwise);
CUcontext current(void);
int capability(void);
bool started(void);
bool visible(int gpu);

// memory.c
void *reach(CUcontext, u64 address, size_t size);
void *reach_fast(CUcontext, u64 address, u32 size);
size_t memory_bytes(void);
void free_all(CUcontext);

// stream.c
CUstream new_stream(CUcontext);
void drain(CUcontext);
void end_streams(CUcontext);
CUresult submit(CUcontext, CUstream, Op);

// execute.c
void execute(CUcontext, Op *);
void free_fibers(void);
