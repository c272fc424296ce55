import type { Fix } from '../../protocol/findings';
import type { FunctionDeclaration, Parameter } from '../../source/syntax';
import { GRID_INPUTS } from '../../targets/metal-inputs';
import { editorOf, fixOf } from '../fixes/editor';
import { nameOf, nodesOf } from '../outline';
import type { Rule } from '../rule';
import type { Subject } from '../subject';

export const metalInputWidth: Rule = {
  id: 'metal-input-width',
  severity: 'error',
  summary: 'A kernel mixes scalar and vector position inputs, or vectors of different widths.',
  dialects: ['metal'],
  page: {
    what:
      'Position and size inputs such as `thread_position_in_grid` and `threads_per_threadgroup` that are not ' +
      'all scalars or all vectors of one width. Index inputs such as `thread_index_in_threadgroup` are always ' +
      'scalars, and are exempt.',
    why: 'The Metal compiler refuses the kernel.',
    fix: 'Declare them all with the widest type, and take the components that you need.',
    examples: [
      {
        target: 'metal3.1',
        code: `
 kernel void clear(device float* out,
                   uint2 group [[threadgroup_position_in_grid]],
-                  uint t [[thread_position_in_threadgroup]]) {
-  out[group.x * 128 + t] = 0;
+                  uint2 t [[thread_position_in_threadgroup]]) {
+  out[group.x * 128 + t.x] = 0;
 }`,
      },
    ],
  },
  *check(subject) {
    for (const owner of subject.functions) {
      const inputs = owner.parameters.flatMap((parameter) => {
        if (!parameter.attributes.some(({ name }) => GRID_INPUTS.has(name))) return [];
        const [type, element, width] =
          /^(uint|ushort)([23]?)$/.exec(normalised(nameOf(subject.outline.underlying(parameter.type)))) ?? [];
        return type && element ? [{ parameter, type, element, width: Number(width || 1) }] : [];
      });
      const widest = inputs.find(({ width }) => inputs.every((other) => other.width <= width));
      const narrow = inputs.filter(({ width }) => width !== widest?.width);
      const [first] = narrow;
      if (!widest || !first) continue;
      yield {
        at: subject.typedAt(first.parameter.at),
        message: `This input is a \`${first.type}\` and \`${widest.parameter.name ?? 'another'}\` is a \`${widest.type}\`, but position and size inputs must all have one width. Declare it as \`${first.element}${widest.width}\`.`,
        related: subject.related([[widest.parameter.at, `declared as ${widest.type} here`]]),
        fixes: () => [widen(subject, owner, narrow, widest.width)],
      };
    }
  },
};

interface Input {
  parameter: Parameter;
  element: string;
  width: number;
}

function normalised(type: string): string {
  return /^(?:unsigned int|uint32_t)$/.test(type)
    ? 'uint'
    : /^(?:unsigned short|uint16_t)$/.test(type)
      ? 'ushort'
      : type;
}

/** Widens each input, and narrows each of its uses back. */
function widen(subject: Subject, owner: FunctionDeclaration, narrow: Input[], width: number): Fix | undefined {
  const editor = subject.once(editorOf);
  const edits = narrow.flatMap(({ parameter, element, width: was }) => {
    const uses = nodesOf(owner.body, 'name').filter(
      (node) => nameOf(node) === parameter.name && subject.outline.lookUp(nameOf(node), node.at) === parameter,
    );
    return [
      editor.substitute(
        parameter.at,
        /\b(?:u(?:int|short)2?|uint(?:16|32)_t|unsigned(?:\s+(?:int|short))?)\b/,
        () => `${element}${width}`,
      ),
      ...uses.map(({ at }) => editor.append(at, was === 1 ? '.x' : '.xy')),
    ];
  });
  // A macro may use its argument twice, or serve other functions; an explicit instantiation may repeat the types.
  const places = edits.flatMap((parts) => parts?.map(({ line, column }) => `${line}:${column}`) ?? []);
  if (new Set(places).size < places.length || edits.some((parts) => editor.inMacro(parts))) return undefined;
  return fixOf(`Give every position input ${width} components`, !owner.template, ...edits);
}
