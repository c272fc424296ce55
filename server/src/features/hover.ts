/** Hover on an instruction, an intrinsic or an attribute. */
import { constantOf } from '../targets/amd-asm';
import { decodeWaitImmediate } from '../targets/amd-counters';
import { AMD_COUNTERS } from '../targets/manual/amd';
import type { Entry } from '../targets/manual/entry';
import { METAL_ATTRIBUTES } from '../targets/manual/metal';
import { cursorAt, lastInstruction, wordAt, type Cursor } from './cursor';
import { amdTracking, callsFor, describeEntry, findEntry, INSTRUCTIONS, spellCounts, type CodePoint } from './manual';
import { codeSpan } from './markdown';

export interface WordHover {
  start: number;
  end: number;
  markdown: string;
}

export function hoverAt(point: CodePoint): WordHover | undefined {
  const { text, offset, target } = point;
  const cursor = cursorAt(text, offset);
  if (cursor.within === 'comment') return undefined;
  // Any string, since templates are often put together by macros.
  const quoted = cursor.within === 'asm' || cursor.within === 'string';
  const range = wordAt(text, offset, quoted && target.dialect === 'cuda' ? /[\w.:]/ : /\w/);
  const word = text.slice(range.start, range.end);
  if (!word) return undefined;
  const markdown = quoted ? inTemplate(word, point, cursor) : inCode(word, range.start, point, cursor);
  return markdown === undefined ? undefined : { ...range, markdown };
}

function page(entry: Entry, name: string, { target }: CodePoint, instruction?: string): string {
  return `${codeSpan(name)}\n\n${describeEntry(entry, name, target, instruction)}`;
}

function inTemplate(word: string, point: CodePoint, cursor: Cursor): string | undefined {
  const { text, offset, target } = point;
  const rest = /^[^"\\\n]*/.exec(text.slice(offset, offset + 300))?.[0] ?? '';
  const instruction = lastInstruction(cursor.literal, target.dialect === 'cuda') + rest;
  const entry = findEntry([...INSTRUCTIONS[target.dialect], ...(target.family ? AMD_COUNTERS : [])], word);
  if (entry) return page(entry, word, point, instruction);
  // A wait's number, and the memory instructions that the manual does not list, still have their counters.
  const counted = instruction.startsWith(word) || (/^\d/.test(word) && instruction.startsWith('s_wait'));
  const tracking = cursor.within === 'asm' && counted ? amdTracking(instruction, target) : undefined;
  return tracking && `${codeSpan(word)}\n\n${tracking}`;
}

function inCode(word: string, start: number, point: CodePoint, cursor: Cursor): string | undefined {
  const { text, target } = point;
  if (cursor.within === 'attribute') {
    const entry = target.dialect === 'metal' && point.unserved ? findEntry(METAL_ATTRIBUTES, word) : undefined;
    return entry && page(entry, word, point);
  }
  const immediate = cursor.calls[0]?.name === '__builtin_amdgcn_s_waitcnt' ? constantOf(word) : undefined;
  if (immediate !== undefined && target.family) {
    const counts = spellCounts(decodeWaitImmediate(target.family, immediate));
    return `${codeSpan(word)}\n\nOn ${target.name} this waits for ${codeSpan(counts)}.`;
  }
  const qualifier = /\w+::$|\.$/.exec(text.slice(Math.max(start - 40, 0), start))?.[0] ?? '';
  const entries = callsFor(point, qualifier === '.');
  const entry = findEntry(entries, qualifier + word) ?? findEntry(entries, word);
  return entry && page(entry, word, point);
}
