// Device memory lies in one sparse file. Its addresses are a second range, with
// no access, so the host faults on them. A shadow says how much of each page is
// allocated, and to whom.
#include "double.h"

#include <fcntl.h>
#include <sys/mman.h>

#define ARENA (64ull << 30)
#define PAGE 4096
#define GRANULE (2 << 20)

typedef struct Block {
  struct Block *next; // by address
  u64 start, size;    // in the arena, or for pinned memory in the host's
  CUcontext context;
  bool imported;
  int exporter; // its file, on which an imported block holds a lock
  u64 id;
  bool managed, pooled, synchronous;
} Block;

static Block *blocks, *pinned;
static u64 addresses;
static char *backing;
static int file;
static struct { u16 valid, gpu; } *shadow;
static pthread_rwlock_t pinned_lock = PTHREAD_RWLOCK_INITIALIZER; // kernels run without the main lock

static void open_arena(void) {
  int flags = MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE;
  file = memfd_create("cuda-double", MFD_CLOEXEC);
  if (ftruncate(file, ARENA)) abort();
  backing = mmap(0, ARENA, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_NORESERVE, file, 0);
  shadow = mmap(0, ARENA / PAGE * sizeof *shadow, PROT_READ | PROT_WRITE, flags, -1, 0);
  addresses = (u64)mmap(0, ARENA, PROT_NONE, flags, -1, 0);
}

static u64 round_up(u64 size, u64 unit) { return (size + unit - 1) / unit * unit; }

static u64 whole_pages(u64 size) { return round_up(size, PAGE); }

size_t memory_bytes(void) { return setting("CUDA_DOUBLE_MEMORY_MB", 4096) << 20; }

// As in the driver, small allocations share granules, and others take whole ones.
static u64 cost(u64 size) { return round_up(size, size > GRANULE / 2 ? GRANULE : 512); }

// taken returns the memory that a GPU would have given out after one more allocation.
static size_t taken(int gpu, u64 more) {
  u64 sum = cost(more);
  for (Block *b = blocks; b; b = b->next)
    if (b->context->gpu == gpu && !b->imported) sum += cost(b->size);
  return round_up(sum, GRANULE);
}

// claim takes the first gap, so freed addresses come back at once. A page with
// no owner follows each block.
static Block *claim(CUcontext c, u64 size) {
  if (!addresses) open_arena();
  Block **link = &blocks, *b = malloc(sizeof *b);
  u64 start = PAGE;
  for (; *link && start + whole_pages(size) + PAGE > (*link)->start; link = &(*link)->next)
    start = (*link)->start + whole_pages((*link)->size) + PAGE;
  static u64 last_id;
  *b = (Block){*link, start, size, c, .id = ++last_id};
  for (u64 at = 0; at < size; at += PAGE) {
    shadow[(start + at) / PAGE].valid = size - at < PAGE ? size - at : PAGE;
    shadow[(start + at) / PAGE].gpu = c->gpu;
  }
  return *link = b;
}

static bool mapped_elsewhere(Block *b) {
  struct flock range = {.l_type = F_WRLCK, .l_start = b->start, .l_len = b->size};
  return fcntl(file, F_GETLK, &range) == 0 && range.l_type != F_UNLCK;
}

static void drop(Block *b) {
  u64 size = whole_pages(b->size);
  memset(&shadow[b->start / PAGE], 0, size / PAGE * sizeof *shadow);
  if (b->managed) mprotect((void *)(addresses + b->start), size, PROT_NONE);
  if (b->imported) {
    mmap(backing + b->start, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, b->start);
    close(b->exporter);
  } else if (mapped_elsewhere(b)) {
    fputs("cuda double: memory was freed while another process maps it, which is undefined\n", stderr);
    abort();
  }
  fallocate(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, b->start, size);
  Block **link = &blocks;
  while (*link != b) link = &(*link)->next;
  *link = b->next;
  free(b);
}

void free_all(CUcontext c) {
  for (Block *b = blocks, *next; b; b = next)
    if (next = b->next, b->context == c) drop(b);
}

static Block *holder(Block *list, u64 at, size_t size) {
  while (list && !(at - list->start < list->size && size <= list->size - (at - list->start))) list = list->next;
  return list;
}

static bool is_pinned(const void *p, size_t size) {
  pthread_rwlock_rdlock(&pinned_lock);
  bool found = holder(pinned, (u64)p, size);
  pthread_rwlock_unlock(&pinned_lock);
  return found;
}

void *reach(CUcontext c, u64 address, size_t size) {
  Block *b = holder(blocks, address - addresses, size);
  return b && b->context->gpu == c->gpu ? backing + (address - addresses) : NULL;
}

// reach_fast is for a kernel's aligned access, which never spans two pages.
void *reach_fast(CUcontext c, u64 address, u32 size) {
  u64 at = address - addresses;
  if (!addresses || at >= ARENA) return is_pinned((void *)address, size) ? (void *)address : NULL;
  return at % PAGE + size <= shadow[at / PAGE].valid && shadow[at / PAGE].gpu == c->gpu ? backing + at : NULL;
}

CUresult cuMemGetInfo(size_t *left, size_t *total) {
  ENTER;
  *left = memory_bytes() - taken(c->gpu, 0), *total = memory_bytes();
  return CUDA_SUCCESS;
}

static CUresult allocate(CUdeviceptr *p, size_t size, bool managed, bool pooled) {
  ENTER;
  if (!size) return CUDA_ERROR_INVALID_VALUE;
  if (size > memory_bytes() || taken(c->gpu, size) > memory_bytes()) return CUDA_ERROR_OUT_OF_MEMORY;
  Block *b = claim(c, size);
  memset(backing + b->start, 0xff, size < 1 << 20 ? size : 1 << 20); // NaNs, for whoever counts on zeros
  *p = addresses + b->start;
  b->managed = managed;
  b->pooled = pooled;
  if (managed) mmap((void *)*p, whole_pages(size), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, file, b->start);
  return CUDA_SUCCESS;
}

CUresult cuMemAlloc(CUdeviceptr *p, size_t size) { return allocate(p, size, false, false); }

CUresult cuMemAllocManaged(CUdeviceptr *p, size_t size, unsigned flags) {
  return flags == CU_MEM_ATTACH_GLOBAL ? allocate(p, size, true, false) : CUDA_ERROR_INVALID_VALUE;
}

#ifndef NANO
CUresult cuMemAllocAsync(CUdeviceptr *p, size_t size, CUstream s) { return allocate(p, size, false, true); }
#endif

static CUresult give_up(CUdeviceptr p, bool imported) {
  ENTER;
  drain(c);
  Block *b = holder(blocks, p - addresses, 1);
  if (!b || addresses + b->start != p || b->imported != imported) return CUDA_ERROR_INVALID_VALUE;
  drop(b);
  return CUDA_SUCCESS;
}

CUresult cuMemFree(CUdeviceptr p) { return give_up(p, false); }

CUresult cuMemHostAlloc(void **p, size_t size, unsigned flags) {
  ENTER;
  *p = mmap(0, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (*p == MAP_FAILED) return CUDA_ERROR_OUT_OF_MEMORY;
  Block *b = malloc(sizeof *b);
  pthread_rwlock_wrlock(&pinned_lock);
  *b = (Block){pinned, (u64)*p, size, c};
  pinned = b;
  pthread_rwlock_unlock(&pinned_lock);
  return CUDA_SUCCESS;
}

CUresult cuMemFreeHost(void *p) {
  ENTER;
  Block **link = &pinned, *b;
  while (*link && (*link)->start != (u64)p) link = &(*link)->next;
  if (!(b = *link)) return CUDA_ERROR_INVALID_VALUE;
  pthread_rwlock_wrlock(&pinned_lock);
  *link = b->next;
  pthread_rwlock_unlock(&pinned_lock);
  munmap(p, b->size);
  free(b);
  return CUDA_SUCCESS;
}

CUresult cuMemHostGetDevicePointer(CUdeviceptr *device, void *p, unsigned flags) {
  ENTER;
  *device = (u64)p;
  return is_pinned(p, 1) && !flags ? CUDA_SUCCESS : CUDA_ERROR_INVALID_VALUE;
}

// describe gives the driver's defaults for an address that it does not know.
static CUresult describe(void *value, CUpointer_attribute attribute, CUdeviceptr p) {
  Block *on_gpu = holder(blocks, p - addresses, 1), unknown = {0};
  Block *b = on_gpu ?: holder(pinned, p, 1) ?: &unknown;
  switch (attribute) {
  case CU_POINTER_ATTRIBUTE_CONTEXT: *(CUcontext *)value = b->pooled ? NULL : b->context; break;
  case CU_POINTER_ATTRIBUTE_MEMORY_TYPE: *(unsigned *)value = on_gpu ? CU_MEMORYTYPE_DEVICE : b->size ? CU_MEMORYTYPE_HOST : 0; break;
  case CU_POINTER_ATTRIBUTE_SYNC_MEMOPS: *(unsigned *)value = b->synchronous; break;
  case CU_POINTER_ATTRIBUTE_BUFFER_ID: *(unsigned long long *)value = b->id; break;
  case CU_POINTER_ATTRIBUTE_IS_MANAGED: *(unsigned *)value = b->managed; break;
  case CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL: *(int *)value = b->context ? b->context->ordinal : CU_DEVICE_INVALID; break;
  case CU_POINTER_ATTRIBUTE_RANGE_START_ADDR: *(CUdeviceptr *)value = b->start + (on_gpu ? addresses : 0); break;
  case CU_POINTER_ATTRIBUTE_RANGE_SIZE: *(size_t *)value = b->size; break;
  default: return CUDA_ERROR_INVALID_VALUE;
  }
  return CUDA_SUCCESS;
}

CUresult cuPointerGetAttribute(void *value, CUpointer_attribute attribute, CUdeviceptr p) {
  ENTER;
  if (!holder(blocks, p - addresses, 1) && !is_pinned((void *)p, 1)) return CUDA_ERROR_INVALID_VALUE;
  return describe(value, attribute, p);
}

// Unlike most calls, it needs no current context.
CUresult cuPointerGetAttributes(unsigned n, CUpointer_attribute *attributes, void **values, CUdeviceptr p) {
  if (!started()) return CUDA_ERROR_NOT_INITIALIZED;
  LOCKED;
  CUresult result = CUDA_SUCCESS;
  for (unsigned i = 0; i < n && !result; i++) result = describe(values[i], attributes[i], p);
  return result;
}

CUresult cuPointerSetAttribute(const void *value, CUpointer_attribute attribute, CUdeviceptr p) {
  ENTER;
  Block *b = holder(blocks, p - addresses, 1);
  if (!b || attribute != CU_POINTER_ATTRIBUTE_SYNC_MEMOPS) return CUDA_ERROR_INVALID_VALUE;
  if (b->pooled) return CUDA_ERROR_NOT_SUPPORTED;
  b->synchronous = *(const unsigned *)value;
  return CUDA_SUCCESS;
}

// copy waits, as the driver may, when the host's side is not pinned.
static CUresult copy(CUstream s, u64 dst, bool dst_on_host, u64 src, bool src_on_host, size_t size) {
  {
    ENTER;
    if (!size) return CUDA_SUCCESS;
    Op op = {.kind = COPY, .size = size};
    op.dst = dst_on_host ? (void *)dst : reach(c, dst, size);
    op.src = src_on_host ? (void *)src : reach(c, src, size);
    if (!op.dst || !op.src || (dst < src + size && src < dst + size)) return CUDA_ERROR_INVALID_VALUE;
    CUresult result = submit(c, s, op);
    if (result || !(dst_on_host || src_on_host) || is_pinned(dst_on_host ? op.dst : op.src, size)) return result;
  }
  return cuStreamSynchronize(s);
}

CUresult cuMemcpyHtoDAsync(CUdeviceptr dst, const void *src, size_t n, CUstream s) { return copy(s, dst, 0, (u64)src, 1, n); }
CUresult cuMemcpyDtoHAsync(void *dst, CUdeviceptr src, size_t n, CUstream s) { return copy(s, (u64)dst, 1, src, 0, n); }
CUresult cuMemcpyDtoDAsync(CUdeviceptr dst, CUdeviceptr src, size_t n, CUstream s) { return copy(s, dst, 0, src, 0, n); }
CUresult cuMemcpyHtoD(CUdeviceptr dst, const void *src, size_t n) { return cuMemcpyHtoDAsync(dst, src, n, 0) ?: cuStreamSynchronize(0); }
CUresult cuMemcpyDtoH(void *dst, CUdeviceptr src, size_t n) { return cuMemcpyDtoHAsync(dst, src, n, 0) ?: cuStreamSynchronize(0); }

CUresult cuMemsetD8Async(CUdeviceptr dst, unsigned char value, size_t size, CUstream s) {
  ENTER;
  Op op = {.kind = FILL, .dst = reach(c, dst, size), .size = size, .value = value};
  return op.dst ? submit(c, s, op) : CUDA_ERROR_INVALID_VALUE;
}

typedef struct {
  int pid, file, gpu;
  u64 start, size;
} __attribute__((aligned(64))) Export;

static bool ipc_is(const char *mode) { return !strcmp(getenv("CUDA_DOUBLE_IPC") ?: "", mode); }

CUresult cuIpcGetMemHandle(CUipcMemHandle *handle, CUdeviceptr p) {
  ENTER;
  if (nano || ipc_is("no-export")) return CUDA_ERROR_NOT_SUPPORTED;
  Block *b = holder(blocks, p - addresses, 1);
  if (!b || b->imported) return CUDA_ERROR_INVALID_VALUE;
  Export e = {getpid(), file, c->gpu, b->start, b->size};
  memcpy(handle, &e, sizeof *handle);
  handle->reserved[CU_IPC_HANDLE_SIZE - 1] = 'E';
  return CUDA_SUCCESS;
}

CUresult cuIpcOpenMemHandle(CUdeviceptr *p, CUipcMemHandle handle, unsigned flags) {
  ENTER;
  Export e;
  memcpy(&e, &handle, sizeof handle);
  if (nano) return CUDA_ERROR_NOT_SUPPORTED;
  if (handle.reserved[CU_IPC_HANDLE_SIZE - 1] != 'E' || !visible(e.gpu) || ipc_is("refuse")) return CUDA_ERROR_INVALID_VALUE;
  if (e.pid == getpid()) return CUDA_ERROR_INVALID_CONTEXT;
  if (e.gpu != c->gpu && (ipc_is("no-peers") || flags != CU_IPC_MEM_LAZY_ENABLE_PEER_ACCESS)) return CUDA_ERROR_PEER_ACCESS_UNSUPPORTED;
  char path[64];
  snprintf(path, sizeof path, "/proc/%d/fd/%d", e.pid, e.file);
  int theirs = open(path, O_RDWR | O_CLOEXEC);
  if (theirs < 0) return CUDA_ERROR_MAP_FAILED;
  Block *b = claim(c, e.size);
  b->imported = true;
  if (!ipc_is("blank")) mmap(backing + b->start, whole_pages(e.size), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_FIXED, theirs, e.start);
  b->exporter = theirs;
  if (fcntl(theirs, F_OFD_SETLK, &(struct flock){.l_type = F_RDLCK, .l_start = e.start, .l_len = e.size})) abort();
  *p = addresses + b->start;
  return CUDA_SUCCESS;
}

CUresult cuIpcCloseMemHandle(CUdeviceptr p) { return give_up(p, true); }
