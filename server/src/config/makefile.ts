/**
 * Reads the compiler flags out of a Makefile, which is how most kernel projects say which chip and macros they mean.
 * Nothing is run: this follows assignments, conditionals and includes, and any other function gives no text.
 */
import { dirname, resolve } from 'node:path';
import type { SourceFile } from '../source/file';
import { splitCommand } from './compile-commands';

const ASSIGNMENT = /^(?:(?:export|override)\s+)*([\w.-]+)\s*([:+?]?|::)=\s*(.*)$/;
const CONDITIONAL = /^(else\s+)?(ifeq|ifneq|ifdef|ifndef)\s*(.*)$/;
const FLAG_VARIABLE = /FLAGS|INCLUDES?$|DEFINES?$|^DEFS$/i;
const LIMIT = { depth: 16, characters: 1 << 20 };

/** The words of every variable that holds compiler flags, then those of recipes that name `sourceName`. */
export function makefileFlags(
  makefile: SourceFile,
  sourceName: string,
  open: (path: string) => SourceFile | undefined,
): string[] {
  const directory = dirname(makefile.path);
  const variables = new Map([['CURDIR', directory]]);
  const recipes: string[] = [];
  let budget = LIMIT.characters;

  /** `outer` are the variables being expanded, any of which gives no text if it is met again. */
  function expand(text: string, outer: readonly string[] = []): string {
    if (outer.length > LIMIT.depth || (budget -= text.length + 1) < 0) return '';
    let result = '';
    for (let at = 0; at < text.length; at++) {
      const end = text[at] === '$' ? closingOf(text, at + 1) : -1;
      if (end < 0) result += text[at];
      else result += reference(expand(text.slice(at + 2, (at = end)), [...outer, '']), outer);
    }
    return result;
  }

  function reference(inside: string, outer: readonly string[]): string {
    const [name = '', ...words] = inside.trim().split(/\s+/);
    if (!words.length) return outer.includes(name) ? '' : expand(variables.get(name) ?? '', [...outer, name]);
    if (name === 'strip') return words.join(' ');
    if (name === 'lastword') return words.at(-1)!;
    if (name === 'dir') return `${dirname(words[0]!)}/`;
    return name === 'abspath' || name === 'realpath' ? resolve(directory, words[0]!) : '';
  }

  function holds(test: string, operands: string): boolean {
    if (test.endsWith('def')) return !variables.get(expand(operands).trim()) === (test === 'ifndef');
    const [, left, right] =
      /^\(([^,]*),(.*)\)$/.exec(expand(operands)) ?? /^["'](.*)["']\s+["'](.*)["']$/.exec(expand(operands)) ?? [];
    return (left?.trim() === right?.trim()) === (test === 'ifeq');
  }

  function read(file: SourceFile, depth: number): void {
    variables.set('MAKEFILE_LIST', `${variables.get('MAKEFILE_LIST') ?? ''} ${file.path}`);
    const arms: ('live' | 'seeking' | 'done')[] = [];
    for (const raw of file.joined.split(/\r?\n/)) {
      if ((budget -= raw.length + 1) < 0) return;
      const line = raw.split('#')[0]!.trim();
      const [, otherwise, test, operands] = CONDITIONAL.exec(line) ?? [];
      if (test && !otherwise) arms.push(arms.length && arms.at(-1) !== 'live' ? 'done' : 'seeking');
      if (test || line === 'else') {
        const seeking = arms.pop() === 'seeking';
        arms.push(!seeking ? 'done' : !test || holds(test, operands!) ? 'live' : 'seeking');
      } else if (line === 'endif') arms.pop();
      else if (!arms.length || arms.at(-1) === 'live') obey(line, raw.startsWith('\t'), depth);
    }
  }

  function obey(line: string, indented: boolean, depth: number): void {
    const [, name, kind, value] = ASSIGNMENT.exec(line) ?? [];
    if (name) {
      const old = variables.get(name);
      if (kind === '+') variables.set(name, `${old ?? ''} ${value}`);
      else if (kind !== '?' || old === undefined) variables.set(name, kind!.startsWith(':') ? expand(value!) : value!);
    } else if (/^-?include\s/.test(line) && depth < LIMIT.depth) {
      for (const path of expand(line).split(/\s+/).slice(1)) {
        const file = path ? open(resolve(directory, path)) : undefined;
        if (file) read(file, depth + 1);
      }
    } else if (indented) recipes.push(line);
  }

  read(makefile, 0);
  const flags = [...variables].filter(([name]) => FLAG_VARIABLE.test(name)).map(([, value]) => expand(value));
  const commands = recipes.map((recipe) => splitCommand(expand(recipe))).filter((words) => words.includes(sourceName));
  return [...flags.map(splitCommand), ...commands].flat();
}

/** Where the bracket that opens at `opening` closes; -1 if there is no such bracket. */
function closingOf(text: string, opening: number): number {
  const pair = { '(': ')', '{': '}' }[text[opening] ?? ''];
  for (let at = opening, depth = 0; pair && at < text.length; at++) {
    if (text[at] === text[opening]) depth++;
    else if (text[at] === pair && --depth === 0) return at;
  }
  return -1;
}
