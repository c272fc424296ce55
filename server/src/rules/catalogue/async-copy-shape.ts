import { editorOf, fixOf } from '../fixes/editor';
import type { Rule } from '../rule';
import { statementOf } from '../trails';

export const asyncCopyShape: Rule = {
  id: 'async-copy-shape',
  severity: 'error',
  summary: 'A `cp.async` or bulk copy whose size or alignment the hardware does not allow.',
  dialects: ['cuda'],
  page: {
    what:
      'A `cp.async.ca` that is not of 4, 8 or 16 bytes, a `cp.async.cg` that is not of 16, a bulk copy that is ' +
      'not a multiple of 16, and a shared address that is not aligned as the copy requires.',
    why:
      'ptxas refuses a wrong constant size in inline PTX, but `__pipeline_memcpy_async` compiles one into a ' +
      'trap with no message. A misaligned address faults at run time; a row padded by one element is the usual ' +
      'cause.',
    fix: 'Copy 4, 8 or 16 bytes at a time, and pad rows by a multiple of the copy size.',
    examples: [
      {
        target: 'sm_80',
        code: `
 __global__ void __launch_bounds__(64) stage(const float4* in, float* out) {
-  __shared__ __align__(16) float tile[64][5];
+  __shared__ __align__(16) float tile[64][4];
   __pipeline_memcpy_async(tile[threadIdx.x], &in[threadIdx.x], 16);
   __pipeline_commit();
   __pipeline_wait_prior(0);
   out[threadIdx.x] = tile[threadIdx.x][0];
 }`,
      },
    ],
  },
  *check(subject) {
    for (const one of subject.seen('copy-shape')) {
      const { site, name, bytes, allowed, fault, offset } = one.hazard;
      const placed = subject.place(one, site);
      const asm = statementOf(site)?.statement;
      if (!placed) continue;
      const cacheAll =
        fault === 'size' && (bytes === 4 || bytes === 8) && asm?.kind === 'asm' ? asm.templateAt : undefined;
      yield placed.draft({
        message:
          fault === 'size'
            ? `\`${name}\` cannot copy ${bytes} bytes: its size must be ${allowed}.`
            : `This \`${name}\` of ${bytes} bytes is misaligned: it lands at byte ${offset} of its array, and the alignment must be ${allowed}. Pad rows by a multiple of that.`,
        causes: [`copy shape ${placed.key}`],
        fixes: () => [
          cacheAll &&
            fixOf(
              'Use cp.async.ca',
              true,
              subject.once(editorOf).substitute(cacheAll, /cp\.async\.cg/, () => 'cp.async.ca'),
            ),
        ],
      });
    }
  },
};
