import type { Fix } from '../../protocol/findings';
import type { UntiedUse } from '../../trace/hazards';
import { siteKey } from '../conflicts';
import { editorOf, fixOf } from '../fixes/editor';
import { SCHEDULING_BARRIER, tieTo, waitInLoad } from '../fixes/ties';
import { sameSpan } from '../outline';
import type { Rule } from '../rule';
import type { Sighting, Subject } from '../subject';
import { routeOf, statementApart } from '../trails';

export const untiedWait: Rule = {
  id: 'untied-wait',
  severity: 'warning',
  summary: 'A wait covers an asm load, but the compiler may move a use of the result above it.',
  dialects: ['hip'],
  page: {
    what:
      "A use of an asm load's result after a wait that does not name it, with nothing else to hold the use in " +
      'place. A wait with no operands is fine when every consumer is volatile asm, or when ' +
      '`__builtin_amdgcn_sched_barrier(0)` or `__builtin_amdgcn_s_setprio` follows it. ' +
      'It also reports a tied wait in the arm of a run-time `if` that the load is outside of, since clang may ' +
      'copy the register on entering the arm.',
    why:
      "To the compiler the value is ready as soon as the load's statement ends, and the wait has nothing to do " +
      'with it. `volatile`, a `"memory"` clobber and barriers order memory accesses, not arithmetic, so clang ' +
      'hoists multiplies and matrix builtins above such a wait. `wavelint compile` shows whether it did so in ' +
      'your build.',
    fix:
      'Name each loaded variable as a `"+v"` operand of the wait, or of an empty `asm volatile` after it. A ' +
      'scheduling barrier after the wait also works, but only within one basic block.',
    examples: [
      {
        target: 'gfx942',
        code: `
 __global__ void multiply(const float* in, float* out) {
   float a, b;
   asm volatile("global_load_dword %0, %1, off" : "=v"(a) : "v"(in + threadIdx.x) : "memory");
   asm volatile("global_load_dword %0, %1, off" : "=v"(b) : "v"(in + 64) : "memory");
-  asm volatile("s_waitcnt vmcnt(0)" ::: "memory");
+  asm volatile("s_waitcnt vmcnt(0)" : "+v"(a), "+v"(b) :: "memory");
   out[threadIdx.x] = a * b;
 }`,
      },
    ],
  },
  *check(subject) {
    const sightings = subject.seen('untied');
    for (const one of sightings) {
      const { operation, place, site, wait, inBranch } = one.hazard;
      const placed = subject.place(one, wait, [site]);
      if (!placed) continue;
      yield placed.draft({
        message: inBranch
          ? `\`${place}\` is tied to this wait inside a branch, so the compiler may copy its register first, while the \`${operation.name}\` is in flight. Wait before the branch, or after its arms join.`
          : `Nothing ties \`${place}\` to this wait, so the compiler may use it before its \`${operation.name}\` is done. Make it a "+v" operand of the wait; \`volatile\` and "memory" do not hold arithmetic back.`,
        pointers: [
          [site, 'this use may move above the wait'],
          [operation.site, 'issued here'],
        ],
        causes: [
          `untied ${placed.key}`,
          `register use ${siteKey(subject, one, site, wait)}`,
          ...(inBranch ? [`register load ${siteKey(subject, one, operation.site, wait)}`] : []),
        ],
        fixes: () => (inBranch ? [waitInLoad(subject, operation)] : fixesOf(subject, one, sightings)),
      });
    }
  },
};

function fixesOf(
  subject: Subject,
  { hazard, trace }: Sighting<UntiedUse>,
  all: Sighting<UntiedUse>[],
): (Fix | undefined)[] {
  const { wait, site, operation } = hazard;
  const uses = all
    .filter((one) => one.trace === trace && routeOf(one.hazard.wait) === routeOf(wait))
    .map((one) => one.hazard);
  const drained = trace.waits.some((one) => sameSpan(one.site.at, wait.at) && one.inFlight === 0);
  const step = statementApart(wait, site);
  return [
    fixOf('Tie the loaded values to the wait', true, tieTo(subject, wait, uses, drained)),
    waitInLoad(subject, operation),
    step &&
      fixOf(
        'Put a scheduling barrier after the wait',
        false,
        subject.once(editorOf).after(step.at, SCHEDULING_BARRIER),
      ),
  ];
}
