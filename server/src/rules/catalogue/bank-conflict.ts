import type { Fix } from '../../protocol/findings';
import type { Target } from '../../targets/architectures';
import { bankConflict as conflictOf, suggestPadding } from '../../targets/banks';
import type { LanePattern, SharedArray, Trace } from '../../trace/report';
import { editorOf, fixOf } from '../fixes/editor';
import { contains, nodesOf } from '../outline';
import { EVERY_DIALECT, type Rule } from '../rule';
import type { Subject } from '../subject';
import { counted, listOf } from '../wording';

export const bankConflict: Rule = {
  id: 'bank-conflict',
  severity: 'information',
  summary: 'Lanes of one wave hit different words of the same shared-memory bank.',
  dialects: EVERY_DIALECT,
  page: {
    what:
      'A shared-memory access whose lanes ask one bank for several words at once, with its degree: the number ' +
      'of words that the busiest bank must serve. Lanes that share a word do not conflict. Wide accesses are ' +
      'served in phases, and only lanes of one phase can conflict:\n\n' +
      '| Target | Banks | Lanes a phase for 4, 8 and 16 bytes |\n' +
      '| --- | --- | --- |\n' +
      '| NVIDIA | 32 | 32, 16, 8; twice as many for wide loads whose neighbouring lanes pair up |\n' +
      '| gfx908 to gfx942 | 32 | 32, 16, 8; 16-byte reads pair runs of four lanes crosswise |\n' +
      '| gfx950 | 64 for 8- and 16-byte reads, else 32 | 32, 32, 16 for reads; as gfx942 for writes |\n' +
      '| Other AMD targets, and Apple | 32 (64 on gfx1250) | assumed to be consecutive lanes that fill the ' +
      'banks once |\n\n' +
      'The gfx950 phases are those that the HipKittens project measured. Apple does not document its banks. ' +
      'The degree is that of the access as written: the compiler may merge neighbouring accesses into a wider ' +
      'one.',
    why:
      'An n-way conflict takes n passes through shared memory instead of one. Reading a column of a tile whose ' +
      'rows are a multiple of 128 bytes is the worst case.',
    fix: 'Pad each row by the number of elements in the message, or swizzle the column index with the row.',
    examples: [
      {
        target: 'sm_80',
        code: `
 // @launch grid=1 block=(32, 32)
 __global__ void transpose(float* data) {
-  __shared__ float tile[32][32];
+  __shared__ float tile[32][33];
   tile[threadIdx.y][threadIdx.x] = data[threadIdx.y * 32 + threadIdx.x];
   __syncthreads();
   data[threadIdx.y * 32 + threadIdx.x] = tile[threadIdx.x][threadIdx.y];
 }`,
      },
    ],
  },
  *check(subject) {
    const { target } = subject;
    const conflicts = subject.traces.flatMap((trace) =>
      trace.patterns.flatMap((pattern) => {
        const verdict = verdictOn(target, pattern, trace);
        return verdict && subject.owns(subject.outsideWrappers(pattern.site)) ? [{ trace, pattern, ...verdict }] : [];
      }),
    );
    // Of the accesses that share a finding, the first is reported.
    for (const { trace, pattern, conflict, padding } of conflicts.sort(
      (a, b) => b.conflict.degree - a.conflict.degree,
    )) {
      const { site, array, writes, guessed } = pattern;
      const { degree, lanes, bank } = conflict;
      const placed = subject.place(
        {
          trace,
          guesses: guessed ? [`a block of ${trace.block.filter((n, i) => n > 1 || !i).join(' x ')} threads`] : [],
        },
        site,
      );
      if (!placed) continue;
      const remedy = padding
        ? `Padding each row by ${counted(padding.elements, 'element')} ${padding.degree > 1 ? `makes it ${padding.degree}-way` : 'removes it'}.`
        : 'Pad or swizzle the layout.';
      const who = lanes.length > 3 ? `${lanes.slice(0, 3).join(', ')}, …` : listOf(lanes.map(String));
      const model = target.dialect === 'metal' ? ', if there are 32 banks of 4 bytes' : '';
      yield placed.draft({
        message: `This ${writes ? 'write to' : 'read of'} \`${array.name}\` has a ${degree}-way bank conflict${model}: lanes ${who} hit different words of bank ${bank}. ${remedy}`,
        pointers: [[array.at, 'declared here']],
        causes: [`banks ${placed.key}`, `banks of ${subject.identify(array.at)} ${array.name} ${writes} ${degree}`],
        fixes: () => [padding && pad(subject, array, padding.elements)],
      });
    }
  },
};

function judge(target: Target, pattern: LanePattern, { patterns }: Trace) {
  const conflict = conflictOf(target, pattern);
  if (conflict.degree === 1) return undefined;
  const others = patterns.filter(({ array }) => array === pattern.array);
  return { conflict, padding: pattern.row && suggestPadding(target, pattern, pattern.row, others) };
}

/** The traces of kernels that an edit did not touch are reused, and with them these. */
const verdicts = new WeakMap<LanePattern, ReturnType<typeof judge>>();

function verdictOn(target: Target, pattern: LanePattern, trace: Trace) {
  if (!verdicts.has(pattern)) verdicts.set(pattern, judge(target, pattern, trace));
  return verdicts.get(pattern);
}

/** Unsafe: code that treats the array as flat, or passes its row length on, must change too. */
function pad(subject: Subject, array: SharedArray, elements: number): Fix | undefined {
  const editor = subject.once(editorOf);
  const declared = nodesOf(subject.outline.functionAt(array.at)?.body, 'variable').find(
    ({ name, at }) => name === array.name && contains(at, array.at),
  );
  let type = declared?.type;
  while (type?.kind === 'arrayType' && type.of.kind === 'arrayType') type = type.of;
  const length = type?.kind === 'arrayType' ? type.length : undefined;
  const typed = length && editor.typed(length.at);
  if (!typed) return undefined;
  const padded = `${/[<>&|^?]/.test(typed) ? `(${typed})` : typed} + ${elements}`;
  return fixOf(`Pad each row of ${array.name} by ${elements}`, false, editor.replace(length.at, padded));
}
