/** Where in a half-typed file a point lies. Tokens are enough for that, so it needs no analysis. */
import { Lexer } from '../../source/lexer';

export interface Place {
  /** `other` is where neither statements nor kernels belong: a class, an initialiser, parentheses, a directive. */
  scope: 'file' | 'function' | 'other';
  /** The start of a line above the point, where includes and functions can be added for code at the point. */
  preamble: number;
  /** The `#include` and `using namespace` lines that are in force there, with no white space. */
  included: Set<string>;
}

interface Include {
  text: string;
  /** The start of the next line. */
  end: number;
}

const NAMESPACE = /(?:\bnamespace(?: \w+| ::)*|\bextern "C(?:\+\+)?")$/;
const FUNCTION = /\)(?: (?:const|noexcept|override|mutable|-> .*|\[ \[ .*|: .*))*$/;
const LEADING_COMMENT = /^\uFEFF?(?:(?:\/\/.*\r?\n)+|\/\*(?:[^*]|\*(?!\/))*\*\/\r?\n)\r?\n/;

export function squeeze(text: string): string {
  return text.replace(/\s+/g, '');
}

export function placeAt(text: string, offset: number): Place {
  // A directive goes on past an escaped line end.
  const lexer = new Lexer(text.slice(0, offset).replace(/\\\r?\n/g, (escape) => ' '.repeat(escape.length)));
  const open: Place['scope'][] = [];
  // One list for each open conditional: what a closed or abandoned branch includes may not be in force at the point.
  const branches: Include[][] = [[]];
  let head: string[] = [];
  let inDirective = false;

  const note = (words: string[]) => {
    const end = lexer.source.indexOf('\n', lexer.end) + 1;
    if (open.length === 0 && end > 0) branches.at(-1)?.push({ text: squeeze(words.join('')), end });
  };

  while (lexer.next()) {
    if (lexer.is('#') && lexer.lineStart >= 0) {
      const words = ['#'];
      while (lexer.nextInLine()) words.push(lexer.text);
      const name = words[1] ?? '';
      inDirective = !lexer.source.includes('\n', lexer.end);
      if (/^(?:el|endif)/.test(name) && branches.length > 1) branches.pop();
      if (/^(?:el|if)/.test(name)) branches.push([]);
      if (name === 'include' || words[2] === 'once') note(words);
    } else if (lexer.is('{')) {
      const before = head.join(' ');
      const statements = open.includes('function') || FUNCTION.test(before);
      open.push(statements ? 'function' : NAMESPACE.test(before) ? 'file' : 'other');
      head = [];
    } else if (lexer.is('}') || lexer.is(';')) {
      if (lexer.is('}')) open.pop();
      else if (head[0] === 'using' && head[1] === 'namespace') note([...head, ';']);
      head = [];
    } else head.push(lexer.text);
  }

  const includes = branches.flat();
  const inParentheses = head.filter((word) => word === '(').length > head.filter((word) => word === ')').length;
  return {
    scope: inDirective || inParentheses ? 'other' : (open.findLast((scope) => scope !== 'file') ?? 'file'),
    preamble: includes.at(-1)?.end ?? LEADING_COMMENT.exec(lexer.source)?.[0].length ?? 0,
    included: new Set(includes.map((include) => include.text)),
  };
}
