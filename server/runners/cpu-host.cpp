// Builds one `@arg` for a run on the CPU. It loads the user's host code, and is all the vendor's runtime that this gets.
// usage: cpu-host LIBRARY FUNCTION OUTPUT BYTES [ADDRESS...]
#include <dlfcn.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

namespace {

constexpr int INVALID_VALUE = 1, NOT_FOUND = 500;

// By CUtensorMapDataType.
constexpr unsigned ELEMENT_BYTES[] = {1, 2, 4, 4, 8, 8, 2, 4, 8, 2, 4, 4, 4};

}  // namespace

extern "C" {

// A library registers its kernels as it is loaded.
char __hip_fatbin[8];
void* __hipRegisterFatBinary() { return __hip_fatbin; }
void __hipRegisterFunction() {}
void __hipRegisterVar() {}
void __hipRegisterManagedVar() {}
void __hipUnregisterFatBinary() {}
void* __cudaRegisterFatBinary() { return __hip_fatbin; }
void __cudaRegisterFatBinaryEnd() {}
void __cudaRegisterFunction() {}
void __cudaRegisterVar() {}
void __cudaRegisterManagedVar() {}
void __cudaUnregisterFatBinary() {}

// Writes the form that server/src/machine/tensor-map.ts reads, and refuses what the driver does.
int cuTensorMapEncodeTiled(uint32_t* map, unsigned type, unsigned rank, void* base, const uint64_t* lengths,
                           const uint64_t* strides, const uint32_t* box, const uint32_t* steps, int interleave,
                           int swizzle, int, int fill) {
  const auto address = reinterpret_cast<uint64_t>(base);
  if (type >= sizeof ELEMENT_BYTES / sizeof *ELEMENT_BYTES || rank < 1 || rank > 5) return INVALID_VALUE;
  const unsigned width = swizzle ? 16 << swizzle : 0, rowBytes = box[0] * ELEMENT_BYTES[type];
  if (address % 16 || interleave || swizzle > 3 || rowBytes % 16 || (width && rowBytes > width)) return INVALID_VALUE;
  const uint32_t head[] = {uint32_t(address), uint32_t(address >> 32), 0x574c544d, type, width, uint32_t(fill), rank};
  memcpy(memset(map, 0, 128), head, sizeof head);
  for (unsigned axis = 0; axis < rank; axis++) {
    const uint64_t stride = axis ? strides[axis - 1] : ELEMENT_BYTES[type];
    if (!lengths[axis] || (axis && stride % 16) || box[axis] - 1 > 255 || steps[axis] - 1 > 7) return INVALID_VALUE;
    const uint32_t own[] = {uint32_t(lengths[axis]), uint32_t(stride), uint32_t(stride >> 32), box[axis], steps[axis]};
    memcpy(map + 7 + 5 * axis, own, sizeof own);
  }
  return 0;
}

int cuGetErrorString(int, const char** text) { return *text = "invalid argument", 0; }
int cuGetErrorName(int, const char** text) { return *text = "CUDA_ERROR_INVALID_VALUE", 0; }

// Libraries ask for the version to work round old drivers' tensor maps, so it is a late one.
int cudaDriverGetVersion(int* version) { return *version = 13020, 0; }
int cuDriverGetVersion(int* version) { return cudaDriverGetVersion(version); }

int cudaGetDriverEntryPoint(const char* name, void** function, unsigned long long, int* status) {
  *function = dlsym(RTLD_DEFAULT, name);
  if (status) *status = !*function;
  return *function ? 0 : NOT_FOUND;
}

int cudaGetDriverEntryPointByVersion(const char* name, void** function, unsigned, unsigned long long flags, int* status) {
  return cudaGetDriverEntryPoint(name, function, flags, status);
}

}  // extern "C"

int main(int count, char** words) {
  void* library = dlopen(words[1], RTLD_LAZY);
  const auto build = library ? reinterpret_cast<void (*)(void**, void*)>(dlsym(library, words[2])) : nullptr;
  if (!build) return fprintf(stderr, "%s\n", dlerror()), 1;
  const size_t bytes = strtoull(words[4], nullptr, 10);
  void** addresses = new void*[count];
  for (int at = 5; at < count; at++) addresses[at - 5] = reinterpret_cast<void*>(strtoull(words[at], nullptr, 10));
  char* value = new char[bytes]();
  build(addresses, value);
  FILE* output = fopen(words[3], "wb");
  // The library's destructors may call a runtime that is not here.
  _Exit(!output || fwrite(value, 1, bytes, output) != bytes || fclose(output));
}
