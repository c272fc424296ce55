import type { Fix, Severity } from '../../protocol/findings';
import { editorOf, fixOf } from '../fixes/editor';
import { nameOf } from '../outline';
import type { Rule } from '../rule';
import type { HazardOf, Subject } from '../subject';

export const matmul2dShape: Rule = {
  id: 'matmul2d-shape',
  severity: 'error',
  summary: 'A `matmul2d_descriptor` whose M, N or static K is refused or silently truncated.',
  dialects: ['metal'],
  page: {
    what:
      '| Shape | Result |\n' +
      '| --- | --- |\n' +
      '| K is 0 | error: 0 does not mean dynamic |\n' +
      '| K is not a multiple of 16 | error |\n' +
      '| K is a multiple of 16 but not of 32 | warning: truncated on macOS 26.1 |\n' +
      '| M or N is not a multiple of 8, or neither is a multiple of 16 | error, for SIMD-group scopes |\n' +
      '| M is not 1, 2, 4 or a multiple of 8 | error, for `execution_thread` |\n\n' +
      'Element types are left to the compiler.',
    why:
      'Recent SDKs refuse most of these shapes with a `static_assert` deep in a system header. macOS 26.1 is ' +
      'reported to cut a static K down to a multiple of 32 with no message, so the product misses terms. From ' +
      '26.2 a K of 16 is exact; turn the warning off if you require that version.',
    fix:
      'Use a multiple of 32 for K, or `static_cast<int>(dynamic_extent)`. A cooperative tensor as an input ' +
      'needs a static K.',
    examples: [
      {
        target: 'metal4.0',
        code: `
 using Matrix = tensor<device half, dextents<int32_t, 2>>;

 kernel void product(Matrix a, Matrix b, Matrix c) {
-  constexpr auto plan = mpp::tensor_ops::matmul2d_descriptor(64, 32, 0);
+  constexpr auto plan = mpp::tensor_ops::matmul2d_descriptor(64, 32, static_cast<int>(dynamic_extent));
   mpp::tensor_ops::matmul2d<plan, execution_simdgroups<4>> op;
   op.run(a, b, c);
 }`,
      },
    ],
  },
  *check(subject) {
    for (const shape of constantShapes(subject)) {
      for (const [part, message, severity] of faultsOf(shape)) {
        const { at } = shape.site;
        yield {
          at: subject.unit.locate(at),
          message,
          severity,
          causes: [`matmul ${part} ${subject.identify(at)}`],
          fixes: () => (part === 'k' ? legalK(subject, shape) : []),
        };
      }
    }
    for (const one of subject.seen('matmul-shape')) {
      const placed = subject.place(one, one.hazard.site, [one.hazard.site]);
      if (!placed) continue;
      for (const [part, message, severity] of faultsOf(one.hazard)) {
        // A library that ships K = 16 has chosen its oldest system; its users need not hear of it at each call.
        if (severity === 'warning' && !subject.owns(one.hazard.site.at)) continue;
        yield placed.draft({
          message,
          severity,
          causes: [`matmul ${part} ${subject.identify(one.hazard.site.at)}`],
          fixes: () => (part === 'k' ? legalK(subject, one.hazard) : []),
        });
      }
    }
  },
};

type Shape = HazardOf<'matmul-shape'>;

/** Descriptors outside any function, which no trace runs. */
function constantShapes(subject: Subject): Shape[] {
  const { outline, unit } = subject;
  return outline.variables.flatMap(({ at, name, type, value, args: direct }) => {
    const call = value?.kind === 'call' ? value : undefined;
    const args = nameOf(call?.callee ?? type) === 'matmul2d_descriptor' && (call?.args ?? direct);
    if (!args || !subject.owns(at)) return [];
    const [m, n, k] = args.map((argument) => outline.literal(argument));
    const alone = new RegExp(`\\b${name}\\s*,[\\s\\w:]*execution_thread\\b`).test(unit.fileText(unit.path));
    const site = { at: call?.at ?? at, step: undefined };
    return [{ kind: 'matmul-shape', site, m, n, k, args, scope: alone ? 'thread' : 'simdgroups' }];
  });
}

function* faultsOf({ m, n, k, scope }: Shape): Iterable<[part: 'k' | 'tile', message: string, severity: Severity]> {
  if (k === 0) {
    yield ['k', 'K = 0 does not mean a dynamic K. Write `static_cast<int>(dynamic_extent)`.', 'error'];
  } else if (typeof k === 'number' && k % 16 !== 0) {
    yield ['k', `A static K must be a multiple of 16, and this is ${k}. Use ${roundedK(k)}, or a dynamic K.`, 'error'];
  } else if (typeof k === 'number' && k % 32 !== 0) {
    yield [
      'k',
      `macOS 26.1 silently cuts a static K down to a multiple of 32, and this is ${k}. Use ${roundedK(k)} or a dynamic K, or require 26.2.`,
      'warning',
    ];
  }
  if (scope === 'thread') {
    if (m !== undefined && m % 8 !== 0 && ![1, 2, 4].includes(m)) {
      yield ['tile', `For \`execution_thread\`, M must be 1, 2, 4 or a multiple of 8, and this is ${m}.`, 'error'];
    }
  } else if ((m ?? 0) % 8 !== 0 || (n ?? 0) % 8 !== 0) {
    const [name, size] = (m ?? 0) % 8 !== 0 ? ['M', m] : ['N', n];
    yield ['tile', `${name} must be a multiple of 8, and this is ${size}.`, 'error'];
  } else if ((m ?? 0) % 16 !== 0 && (n ?? 0) % 16 !== 0) {
    yield ['tile', `M or N must be a multiple of 16, and this tile is ${m} x ${n}.`, 'error'];
  }
}

function roundedK(k: number): number {
  return Math.ceil(k / 32) * 32;
}

function legalK(subject: Subject, { k, args: [, , argument] }: Shape): (Fix | undefined)[] {
  if (!argument || typeof k !== 'number') return [];
  const editor = subject.once(editorOf);
  const dynamic = fixOf('Use a dynamic K', false, editor.replace(argument.at, 'static_cast<int>(dynamic_extent)'));
  // The loop step and the slices usually share K's constant, so that is what must change.
  const { kind, at } = subject.outline.definitionOf(argument);
  const typed = subject.unit.spelling(at);
  const edits =
    kind === 'integer' && typed?.path === subject.unit.path ? [{ ...typed, text: String(roundedK(k)) }] : undefined;
  return k === 0 ? [dynamic] : [fixOf(`Make K ${roundedK(k)}`, false, edits), dynamic];
}
