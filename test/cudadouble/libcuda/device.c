// Devices, their visibility, and contexts.
#include "double.h"

pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;

static struct CUctx_st primary[16];
static _Atomic int count;
static __thread CUcontext stack[16];
static __thread int depth;

long setting(const char *name, long otherwise) {
  const char *text = getenv(name);
  return text && *text ? atol(text) : otherwise;
}

int capability(void) { return setting("CUDA_DOUBLE_CAPABILITY", nano ? 53 : 90); }

CUcontext current(void) { return depth && stack[depth - 1]->users ? stack[depth - 1] : NULL; }

bool started(void) { return count > 0; }

bool visible(int gpu) {
  for (int i = 0; i < count; i++)
    if (primary[i].gpu == gpu) return true;
  return false;
}

// The first four bytes of a UUID are all 0xa0 plus the GPU's number.
static int parse_gpu(const char *name) {
  unsigned gpu;
  if (sscanf(name, "GPU-%2x", &gpu) == 1) return gpu - 0xa0;
  return sscanf(name, "%u", &gpu) == 1 ? (int)gpu : -1;
}

CUresult cuInit(unsigned flags) {
  LOCKED;
  if (count) return CUDA_SUCCESS;
  CUresult failure = setting("CUDA_DOUBLE_INIT_ERROR", 0);
  if (failure || flags) return failure ?: CUDA_ERROR_INVALID_VALUE;
  int installed = setting("CUDA_DOUBLE_GPUS", nano ? 1 : 2);
  char *list = strdupa(getenv("CUDA_VISIBLE_DEVICES") ?: "0,1,2,3,4,5,6,7");
  for (char *name; (name = strsep(&list, ","));) {
    int gpu = parse_gpu(name);
    if (gpu < 0 || gpu >= installed || visible(gpu)) break; // as the driver does
    primary[count] = (struct CUctx_st){.ordinal = count, .gpu = gpu};
    count++;
  }
  return count ? CUDA_SUCCESS : CUDA_ERROR_NO_DEVICE;
}

#define CHECK_DEVICE                             \
  if (!count) return CUDA_ERROR_NOT_INITIALIZED; \
  if (device < 0 || device >= count) return CUDA_ERROR_INVALID_DEVICE

CUresult cuDriverGetVersion(int *version) {
  *version = nano ? 10020 : 12090;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetCount(int *n) { return (*n = count) ? CUDA_SUCCESS : CUDA_ERROR_NOT_INITIALIZED; }

CUresult cuDeviceGet(CUdevice *out, int device) {
  CHECK_DEVICE;
  *out = device;
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetName(char *name, int size, CUdevice device) {
  CHECK_DEVICE;
  snprintf(name, size, "Test double");
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetUuid(CUuuid *uuid, CUdevice device) {
  CHECK_DEVICE;
  for (int i = 0; i < 16; i++) uuid->bytes[i] = i < 4 ? 0xa0 + primary[device].gpu : i;
  return CUDA_SUCCESS;
}

#ifndef NANO
CUresult cuDeviceGetUuid_v2(CUuuid *uuid, CUdevice device) { return cuDeviceGetUuid(uuid, device); }
#endif

CUresult cuDeviceTotalMem(size_t *bytes, CUdevice device) {
  CHECK_DEVICE;
  *bytes = memory_bytes();
  return CUDA_SUCCESS;
}

CUresult cuDeviceGetAttribute(int *value, CUdevice_attribute attribute, CUdevice device) {
  CHECK_DEVICE;
  switch (attribute) {
  case CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT: *value = nano ? 1 : 4; break;
  case CU_DEVICE_ATTRIBUTE_INTEGRATED: *value = nano; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR: *value = capability() / 10; break;
  case CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR: *value = capability() % 10; break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

static void retain(CUcontext c) {
  if (c->users++ == 0) c->standard = new_stream(c);
}

static void empty(CUcontext c) {
  end_streams(c);
  free_all(c);
  c->fault = CUDA_SUCCESS;
}

static CUresult release(CUcontext c) {
  if (c->users == 0) return CUDA_ERROR_INVALID_CONTEXT;
  if (c->users == 1) drain(c); // which lets others in
  if (--c->users == 0) empty(c);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRetain(CUcontext *c, CUdevice device) {
  CHECK_DEVICE;
  LOCKED;
  retain(*c = &primary[device]);
  return CUDA_SUCCESS;
}

CUresult cuDevicePrimaryCtxRelease(CUdevice device) {
  CHECK_DEVICE;
  LOCKED;
  return release(&primary[device]);
}

CUresult cuDevicePrimaryCtxGetState(CUdevice device, unsigned *flags, int *active) {
  CHECK_DEVICE;
  LOCKED;
  *flags = 0;
  *active = primary[device].users > 0;
  return CUDA_SUCCESS;
}

// The context keeps its handle and its users, and loses all else.
CUresult cuDevicePrimaryCtxReset(CUdevice device) {
  CHECK_DEVICE;
  LOCKED;
  CUcontext c = &primary[device];
  if (!c->users) return CUDA_SUCCESS;
  drain(c);
  empty(c);
  c->standard = new_stream(c);
  return CUDA_SUCCESS;
}

CUresult cuCtxSynchronize(void) {
  ENTER;
  drain(c);
  return c->fault;
}

CUresult cuCtxPushCurrent(CUcontext c) {
  if (!c || depth == 16) return CUDA_ERROR_INVALID_CONTEXT;
  stack[depth++] = c;
  return CUDA_SUCCESS;
}

CUresult cuCtxPopCurrent(CUcontext *c) {
  if (!depth) return CUDA_ERROR_INVALID_CONTEXT;
  if (depth--, c) *c = stack[depth];
  return CUDA_SUCCESS;
}

CUresult cuCtxGetDevice(CUdevice *device) {
  ENTER;
  *device = c->ordinal;
  return CUDA_SUCCESS;
}

// The rest is what the tests of gorgonia.org/cu call.

CUresult cuCtxCreate(CUcontext *c, unsigned flags, CUdevice device) {
  CHECK_DEVICE;
  LOCKED;
  *c = calloc(1, sizeof **c);
  **c = (struct CUctx_st){.ordinal = device, .gpu = primary[device].gpu};
  retain(*c);
  return cuCtxPushCurrent(*c);
}

CUresult cuCtxDestroy(CUcontext c) {
  if (current() == c) depth--;
  LOCKED;
  return release(c);
}

CUresult cuCtxGetCurrent(CUcontext *c) {
  *c = current();
  return CUDA_SUCCESS;
}

CUresult cuCtxSetCurrent(CUcontext c) {
  if (depth) depth--;
  return c ? cuCtxPushCurrent(c) : CUDA_SUCCESS;
}
