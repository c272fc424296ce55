/** Signature help for the manual's calls and attributes, and for the operands of its instructions. */
import type { Entry } from '../targets/manual/entry';
import { METAL_ATTRIBUTES } from '../targets/manual/metal';
import { cursorAt, lastInstruction } from './cursor';
import { callsFor, findEntry, INSTRUCTIONS, type CodePoint } from './manual';

export interface Signatures {
  signatures: {
    label: string;
    markdown: string;
    /** `range` gives offsets in the label. */
    parameters: { range: [number, number]; markdown: string }[];
  }[];
  active: number;
  argument: number;
}

export function signaturesAt(point: CodePoint): Signatures | undefined {
  const { text, offset, target } = point;
  const { within, calls, literal } = cursorAt(text, offset);
  if (within === 'asm') {
    const [, name = '', operands = ''] =
      /^(\S+)\s([^]*)/.exec(lastInstruction(literal, target.dialect === 'cuda')) ?? [];
    return signaturesOf(findEntry(INSTRUCTIONS[target.dialect], name), `${name} `, '', operandsIn(operands));
  }
  if (within === 'comment') return undefined;
  const inAttribute = target.dialect === 'metal' && /\[\[[^\]]*$/.test(text.slice(Math.max(offset - 200, 0), offset));
  const entries = inAttribute
    ? METAL_ATTRIBUTES
    : callsFor(
        point,
        calls.some(({ name }) => name.startsWith('.')),
      );
  for (const { name, before, argument } of calls) {
    // The last spelling is that of a declaration with arguments: `matmul2d_descriptor tile(`.
    for (const spelling of [`${before}::${name}`, name, name.replace('.', ''), before ?? '']) {
      const found = signaturesOf(findEntry(entries, spelling), `${spelling.replace('.', '')}(`, ')', argument);
      if (found) return found;
    }
  }
  return undefined;
}

/** The commas outside brackets. */
function operandsIn(text: string): number {
  let [count, depth] = [0, 0];
  for (const character of text) {
    if ('([{'.includes(character)) depth++;
    else if (')]}'.includes(character)) depth--;
    else if (character === ',' && depth === 0) count++;
  }
  return count;
}

function signaturesOf(entry: Entry | undefined, open: string, close: string, argument: number): Signatures | undefined {
  if (!entry?.forms) return undefined;
  const signatures = entry.forms.map((form) => {
    let label = open;
    const parameters = form.map((parameter, index) => {
      if (index > 0) label += ', ';
      const range: [number, number] = [label.length, label.length + parameter.label.length];
      label += parameter.label;
      return { range, markdown: parameter.text };
    });
    return { label: label + close, markdown: entry.summary, parameters };
  });
  const fits = entry.forms.findIndex((form) => argument < form.length);
  return { signatures, active: Math.max(fits, 0), argument };
}
