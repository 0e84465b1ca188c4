// Gathers scattered bytes into a packed piece, or scatters them from one.

typedef unsigned int u32;
typedef unsigned long long u64;

// Runs of one length at even steps, which fill the piece from packed up to the next Rows.
struct Rows {
  u64 offset, stride;
  u32 packed, length;
};

template <typename T> __device__ void move(char *scattered, char *packed, int unpack) {
  if (unpack) *(T *)scattered = *(T *)packed;
  else *(T *)packed = *(T *)scattered;
}

// Each thread moves words, whose size divides every address and length.
extern "C" __global__ void copy_rows(char *memory, char *piece, const Rows *table, u32 entries, u32 bytes, u32 word, int unpack) {
  u32 step = gridDim.x * blockDim.x * word;
  for (u32 at = (blockIdx.x * blockDim.x + threadIdx.x) * word; at < bytes; at += step) {
    u32 low = 0, high = entries;
    while (high - low > 1) {
      u32 middle = (low + high) / 2;
      if (table[middle].packed <= at) low = middle;
      else high = middle;
    }
    u32 into = at - table[low].packed, length = table[low].length;
    char *scattered = memory + table[low].offset + into / length * table[low].stride + into % length;
    if (word == 8) move<u64>(scattered, piece + at, unpack);
    else if (word == 4) move<u32>(scattered, piece + at, unpack);
    else if (word == 2) move<unsigned short>(scattered, piece + at, unpack);
    else move<char>(scattered, piece + at, unpack);
  }
}
