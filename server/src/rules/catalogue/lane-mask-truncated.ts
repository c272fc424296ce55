import type { Fix } from '../../protocol/findings';
import type { Site } from '../../trace/sites';
import { editorOf, fixOf } from '../fixes/editor';
import { nameOf, nodesOf } from '../outline';
import type { Rule } from '../rule';
import type { Subject } from '../subject';
import { statementOf } from '../trails';
import { assumption } from '../wording';

export const laneMaskTruncated: Rule = {
  id: 'lane-mask-truncated',
  severity: 'error',
  summary: 'A 64-lane mask is narrowed to 32 bits.',
  dialects: ['hip'],
  page: {
    what:
      'The result of `__ballot` or a like function kept in, or passed as, a 32-bit integer on a target whose ' +
      'waves have 64 lanes.',
    why: 'Code ported from CUDA assumes 32 lanes. On CDNA the votes of lanes 32 to 63 are silently lost.',
    fix: 'Keep the mask in an `unsigned long long`, and count or scan it with `__popcll` and `__ffsll`.',
    examples: [
      {
        target: 'gfx942',
        code: `
 __global__ void count_positive(const int* in, int* out) {
-  const unsigned votes = __ballot(in[threadIdx.x] > 0);
-  out[threadIdx.x] = __popc(votes);
+  const unsigned long long votes = __ballot(in[threadIdx.x] > 0);
+  out[threadIdx.x] = __popcll(votes);
 }`,
      },
    ],
  },
  *check(subject) {
    const { target } = subject;
    for (const one of subject.seen('lane-mask-truncated')) {
      const placed = subject.place(one, one.hazard.site, [one.hazard.site]);
      if (!placed) continue;
      yield placed.draft({
        message: `\`${one.hazard.source}\` gives ${target.waveSize} bits on ${target.name}, and lanes 32 to 63 are dropped here. Use \`unsigned long long\` and \`__popcll\`.`,
        guesses: target.assumed ? [...one.guesses, assumption(target)] : one.guesses,
        causes: [`mask ${placed.key}`],
        fixes: () => [widen(subject, one.hazard.site)],
      });
    }
  },
};

/** Widens the variable, and the bit-counting calls that take it. Other uses may still assume 32 lanes. */
function widen(subject: Subject, site: Site): Fix | undefined {
  const editor = subject.once(editorOf);
  const statement = statementOf(site)?.statement;
  const [variable, another] = statement?.kind === 'declarations' ? statement.declarations : [];
  if (
    variable?.kind !== 'variable' ||
    another ||
    variable.value?.kind !== 'call' ||
    !/ballot|activemask/.test(nameOf(variable.value.callee))
  )
    return undefined;
  const counts = nodesOf(subject.outline.functionAt(variable.at)?.body, 'call').filter(
    (call) =>
      /^__(?:popc|ffs)$/.test(nameOf(call.callee)) &&
      nodesOf(call, 'name').some((node) => nameOf(node) === variable.name),
  );
  return fixOf(
    'Keep all 64 lanes',
    false,
    editor.substitute(
      variable.at,
      /(?<=^(?:const\s+)?)(?:unsigned(?:\s+int)?|u?int(?:32_t)?)\b/,
      () => 'unsigned long long',
    ),
    ...counts.map(({ callee }) => editor.append(callee.at, 'll')),
  );
}
