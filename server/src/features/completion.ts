/** Completion of instructions, attributes and the calls that the manual lists. */
import { AMD_COUNTERS } from '../targets/manual/amd';
import type { Entry } from '../targets/manual/entry';
import { METAL_ATTRIBUTES } from '../targets/manual/metal';
import { cursorAt, lastInstruction, wordAt, type Cursor } from './cursor';
import { callsFor, describeEntry, INSTRUCTIONS, type CodePoint } from './manual';

export interface Completion {
  label: string;
  kind: 'instruction' | 'attribute' | 'function' | 'word';
  /** In the snippet syntax; the label when absent. */
  snippet?: string;
  markdown?: string;
  /** Where it is available, when the assumed target lacks it. */
  elsewhere?: string;
}

export interface Completions {
  /** Where the word that they replace begins. */
  start: number;
  items: Completion[];
  within: Cursor['within'];
}

const MOST_WORDS = 200;

export function completionsAt(point: CodePoint): Completions {
  const { text, offset, target } = point;
  const { within, literal } = cursorAt(text, offset);
  const ptx = target.dialect === 'cuda';
  const { start } = wordAt(text, offset, within === 'asm' && ptx ? /[\w.:]/ : /\w/);
  const typed = text.slice(start, offset);
  const offer = (entries: Entry[], kind: Completion['kind'], takesArgument?: (entry: Entry) => boolean): Completion[] =>
    entries
      // An assumed target is a guess, which must not hide what the user's real one has.
      .filter((entry) => target.assumed || entry.available.has(target))
      .flatMap((entry) =>
        entry.names.map((name) => ({
          label: name,
          kind,
          snippet: takesArgument?.(entry) ? `${name}($1)` : undefined,
          markdown: describeEntry(entry, name, target),
          elsewhere: entry.available.has(target) ? undefined : entry.available.text,
        })),
      );

  let items: Completion[] = [];
  if (within === 'asm') {
    const instruction = lastInstruction(literal, ptx);
    if (instruction === typed) items = offer(INSTRUCTIONS[target.dialect], 'instruction');
    else if (/^s_waitcnt\s[^(]*(?:\([^()]*\)[^(]*)*$/.test(instruction))
      items = offer(AMD_COUNTERS, 'attribute', () => true);
  } else if (within === 'attribute' && target.dialect === 'metal' && point.unserved) {
    items = offer(METAL_ATTRIBUTES, 'attribute', (entry) => entry.forms !== undefined);
  } else if (within === 'code' && typed) {
    const member = text[start - 1] === '.' ? '.' : '';
    items = offer(callsFor(point, member !== ''), 'function')
      .filter(({ label }) => label.startsWith(typed) || label.startsWith(member + typed))
      .map((item) => ({ ...item, label: item.label.replace(/^\./, '') }));
  }
  return { start, items, within };
}

/** An editor drops its own suggestions of the file's words once a server offers anything, so these stand in for them. */
export function wordsLike(text: string, start: number, offset: number): Completion[] {
  const words = new Set<string>();
  if (start === offset) return [];
  for (const match of text.matchAll(new RegExp(`\\b${text.slice(start, offset).replace(/\W/g, '')}\\w*`, 'gi'))) {
    if (match.index !== start) words.add(match[0]);
    if (words.size === MOST_WORDS) break;
  }
  return [...words].map((label) => ({ label, kind: 'word' }));
}
