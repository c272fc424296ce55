import type { Rule } from '../rule';

export const ldsOffsetAsPointer: Rule = {
  id: 'lds-offset-as-pointer',
  severity: 'error',
  summary: 'A 32-bit LDS offset is cast to a generic pointer and dereferenced.',
  dialects: ['hip'],
  page: {
    what: 'A `__shared__` address that is truncated to 32 bits and later used as an ordinary pointer.',
    why:
      'The low 32 bits are the offset in LDS, which is what `ds_*` instructions take. As a generic pointer the ' +
      'same number addresses global memory near zero, so the access faults or reads garbage.',
    fix: 'Keep the pointer and add byte offsets to it, or cast the offset to an `address_space(3)` pointer.',
    examples: [
      {
        target: 'gfx942',
        code: `
 __global__ void mirror(float* data) {
   __shared__ float tile[256];
   tile[threadIdx.x] = data[threadIdx.x];
   __syncthreads();
-  const uint32_t base = (uint32_t)(uintptr_t)tile;
+  const char* base = (const char*)tile;
   data[threadIdx.x] = *(const float*)(base + 4 * (255 - threadIdx.x));
 }`,
      },
    ],
  },
  *check(subject) {
    for (const one of subject.seen('lds-offset-dereferenced')) {
      const placed = subject.place(one, one.hazard.site, [one.hazard.site]);
      if (!placed) continue;
      yield placed.draft({
        message: `This pointer is a 32-bit LDS offset into \`${one.hazard.place}\`, so it addresses global memory near zero. Add the offset to a real pointer, or cast it to an \`address_space(3)\` pointer.`,
        causes: [
          `offset ${placed.key}`,
          `offset of ${subject.identify(one.trace.declaration.nameAt)} ${one.hazard.place}`,
        ],
      });
    }
  },
};
