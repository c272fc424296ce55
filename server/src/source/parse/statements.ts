import { Lexer } from '../lexer';

const GOES_ON = /^(?:else|catch|[;,)(.])$/;

/** The ranges of the statements directly in a block whose braces balance, found with no regard for what they say. */
export function splitStatements(text: string, opening: number, closing: number): [start: number, end: number][] {
  const ranges: [number, number][] = [];
  const lexer = new Lexer(text, opening + 1);
  let [start, braces, headerSemicolons] = [-1, 0, 0];
  let first = '';
  while (lexer.next() && lexer.start < closing) {
    const token = lexer.text;
    if (start < 0) [start, first] = [lexer.start, token];
    if (token === '{') braces++;
    else if (token === '}') braces--;
    if (braces) continue;
    if (token === 'for') headerSemicolons = 2;
    else if (token === ':' || token === '}') headerSemicolons = 0;
    if (token !== '}' && (token !== ';' || headerSemicolons-- > 0)) continue;
    const ahead = new Lexer(text, lexer.end);
    ahead.next();
    if (token === ';' ? ahead.text === 'else' : GOES_ON.test(ahead.text) || (first === 'do' && ahead.text === 'while'))
      continue;
    ranges.push([start, lexer.end]);
    [start, headerSemicolons] = [-1, 0];
  }
  if (start >= 0) ranges.push([start, lexer.gap]);
  return ranges;
}

export function bracesBalance(text: string): boolean {
  let depth = 0;
  for (const lexer = new Lexer(text); depth >= 0 && lexer.next();) depth += lexer.is('{') ? 1 : lexer.is('}') ? -1 : 0;
  return depth === 0;
}
