import { insertBarrier } from '../fixes/barriers';
import type { Rule } from '../rule';
import { statementApart } from '../trails';

/** What happened, the remedy, and the note on the other place. */
const FAULTS = {
  uninitialised: [
    'may be used before it is initialised',
    'Put `__syncthreads()` between `mbarrier.init` and its first use.',
    'initialised here',
  ],
  overwritten: ['is overwritten while in use', 'Move it out of the range that is written.', 'in use here'],
  'byte-count': [
    'expects the wrong number of bytes',
    'Make `expect_tx` equal the bytes copied in the phase.',
    'part of the same phase',
  ],
} as const;

export const mbarrierMisuse: Rule = {
  id: 'mbarrier-misuse',
  severity: 'error',
  summary: 'An mbarrier is used before it is initialised, overwritten, or told the wrong number of bytes.',
  dialects: ['cuda'],
  page: {
    what:
      'An arrival or wait that no barrier orders after `mbarrier.init`; a store or copy whose range covers a ' +
      'live mbarrier; and a phase whose `expect_tx` differs from the bytes that its copies deliver.',
    why:
      'A thread that polls uninitialised or overwritten state may pass at once or never. Expecting too many ' +
      'bytes hangs; expecting too few releases the readers early or corrupts the next phase.',
    fix:
      'Pass a block barrier after the initialisation, keep mbarriers outside the ranges that copies fill, and ' +
      'derive the expected bytes from the sizes of the copies.',
    examples: [
      {
        target: 'sm_90a',
        code: `
 __global__ void __launch_bounds__(128) meet(float* out) {
   __shared__ uint64_t gate;
   const unsigned at = __cvta_generic_to_shared(&gate);
   if (threadIdx.x == 0) asm volatile("mbarrier.init.shared.b64 [%0], 128;" :: "r"(at) : "memory");
+  __syncthreads();
   asm volatile("mbarrier.arrive.shared.b64 _, [%0];" :: "r"(at) : "memory");
   asm volatile("{ .reg .pred p; AGAIN: mbarrier.try_wait.parity.shared.b64 p, [%0], 0;"
                " @!p bra AGAIN; }" :: "r"(at) : "memory");
   out[threadIdx.x] = 1;
 }`,
      },
    ],
  },
  *check(subject) {
    for (const one of subject.seen('barrier-fault')) {
      const { site, place, fault, detail, other } = one.hazard;
      const placed = fault !== 'deadlock' && subject.place(one, site, other && [other]);
      if (!placed) continue;
      const [problem, remedy, note] = FAULTS[fault];
      yield placed.draft({
        message: `The mbarrier \`${place}\` ${problem}${detail && `: ${detail}`}. ${remedy}`,
        mayHang: true,
        pointers: [[other, note]],
        causes: [`mbarrier ${placed.key}`, `stuck ${subject.identify(one.trace.declaration.nameAt)}`],
        fixes: () =>
          fault === 'uninitialised' && other
            ? [insertBarrier(subject, '__syncthreads()', statementApart(site, other))]
            : [],
      });
    }
  },
};
