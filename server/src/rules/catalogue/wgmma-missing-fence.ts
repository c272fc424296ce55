import { editorOf, fixOf } from '../fixes/editor';
import { asmStatement } from '../fixes/waits';
import type { Rule } from '../rule';
import { statementAround } from '../trails';

export const wgmmaMissingFence: Rule = {
  id: 'wgmma-missing-fence',
  severity: 'warning',
  summary: 'A `wgmma` with no `wgmma.fence` since its accumulator was last touched.',
  dialects: ['cuda'],
  page: {
    what:
      'The first `wgmma.mma_async` on an accumulator, or the first after other code touched it, with no ' +
      '`wgmma.fence` before.',
    why:
      'The fence orders ordinary register accesses before the asynchronous product. Without it the result is ' +
      'undefined, unless ptxas notices and injects one.',
    fix: 'Put `wgmma.fence.sync.aligned` before the first product of each batch.',
    examples: [
      {
        target: 'sm_90a',
        code: `
 __global__ void __launch_bounds__(128) product(float* out, uint64_t a, uint64_t b) {
   float d[4] = {};
+  asm volatile("wgmma.fence.sync.aligned;" ::: "memory");
   asm volatile("wgmma.mma_async.sync.aligned.m64n8k16.f32.f16.f16 "
                "{%0, %1, %2, %3}, %4, %5, 1, 1, 1, 0, 0;"
                : "+f"(d[0]), "+f"(d[1]), "+f"(d[2]), "+f"(d[3]) : "l"(a), "l"(b));
   asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory");
   asm volatile("wgmma.wait_group.sync.aligned 0;" ::: "memory");
   out[threadIdx.x] = d[0] + d[1] + d[2] + d[3];
 }`,
      },
    ],
  },
  *check(subject) {
    for (const one of subject.seen('wgmma-unfenced')) {
      const placed = subject.place(one, one.hazard.site);
      const step = statementAround(one.hazard.site, subject.outsideWrappers(one.hazard.site));
      if (!placed) continue;
      yield placed.draft({
        message:
          'This `wgmma` has no `wgmma.fence` since its accumulator was last touched. Put `wgmma.fence.sync.aligned` before it.',
        causes: [`wgmma fence ${placed.key}`],
        fixes: () => [
          step &&
            fixOf(
              'Insert wgmma.fence',
              true,
              subject.once(editorOf).before(step.at, asmStatement('wgmma.fence.sync.aligned;')),
            ),
        ],
      });
    }
  },
};
