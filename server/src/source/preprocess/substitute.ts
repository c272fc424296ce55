import { Lexer, type TokenKind } from '../lexer';
import type { Macro, Token } from './macros';

/** One use of a macro. */
export interface Call {
  readonly macro: Macro;
  /** Without the variadic one, if the call leaves it out. */
  readonly args: readonly (readonly Token[])[];
  /** Where the use stands in the file. */
  readonly from: number;
  readonly to: number;
  /** An argument with its own macros expanded. */
  expanded(index: number): readonly Token[];
  /** Counts work against the limit. */
  spend(tokens: number): void;
}

export function madeToken(text: string, kind: TokenKind, site: { from: number; to: number }, space = false): Token {
  return { text, kind, space, painted: false, origin: null, at: 0, from: site.from, to: site.to };
}

function copy(token: Token, space: boolean, { from, to }: { from: number; to: number }): Token {
  const { text, kind, painted, origin, at } = token;
  return { text, kind, space, painted, origin, at, from, to };
}

/** The macro's body with the arguments put in, and `#` and `##` done. */
export function substitute(call: Call): Token[] {
  return substituteIn(call, call.macro.body).filter((token) => token.text !== '');
}

/** An empty operand of `##` is a token with no text, which the caller takes out. */
function substituteIn(call: Call, body: readonly Token[]): Token[] {
  const { parameters, variadic } = call.macro;
  const rest = variadic ? parameters!.length - 1 : -1;
  const parameterOf = (token: Token | undefined) =>
    token?.kind === 'word' ? (parameters?.indexOf(token.text) ?? -1) : -1;
  const isOption = (token: Token | undefined) => variadic && token?.text === '__VA_OPT__';
  const result: Token[] = [];
  let paste = false;
  let space = false;

  for (let index = 0; index < body.length; index++) {
    const first = body[index]!;
    if (first.text === '##' && result.length && index + 1 < body.length) {
      paste = true;
      continue;
    }
    const quoted = parameters && first.text === '#' && (parameterOf(body[index + 1]) >= 0 || isOption(body[index + 1]));
    const token = quoted ? body[++index]! : first;
    const parameter = parameterOf(token);
    let run: readonly Token[];
    if (isOption(token)) {
      const close = closingOf(body, index + 1);
      run = call.expanded(rest).length ? substituteIn(call, body.slice(index + 2, close)) : [];
      index = close;
    } else if (parameter < 0) run = [copy(token, token.space, call)];
    else
      run = quoted || paste || body[index + 1]?.text === '##' ? (call.args[parameter] ?? []) : call.expanded(parameter);
    if (quoted) run = [madeToken(stringify(run), 'string', call)];
    call.spend(run.length + (quoted ? run[0]!.text.length : 0));

    // GNU's `, ## __VA_ARGS__` drops the comma when the call leaves that argument out, and otherwise pastes nothing.
    if (paste && !quoted && parameter >= 0 && parameter === rest && body[index - 2]?.text === ',') {
      if (!call.args[rest] || (!run.length && rest === 0)) result.pop();
      for (const argument of run) result.push(argument);
      paste = false;
      continue;
    }
    if (!run.length && (paste || body[index + 1]?.text === '##')) run = [madeToken('', 'symbol', call)];
    const [head] = run;
    space ||= first.space && !paste;
    if (!head) continue;
    if (paste) result.push(...glue(result.pop()!, head, call));
    else result.push(head.space === space ? head : copy(head, space, head));
    for (let next = 1; next < run.length; next++) result.push(run[next]!);
    space = result.at(-1)!.text === '' && result.at(-1)!.space && body[index + 1]?.text !== '##';
    paste = false;
  }
  return result;
}

function closingOf(tokens: readonly Token[], opening: number): number {
  let depth = 0;
  for (let index = opening; index < tokens.length; index++) {
    const { text } = tokens[index]!;
    if (text === '(') depth++;
    else if (text === ')' && --depth === 0) return index;
  }
  return tokens.length;
}

function glue(left: Token, right: Token, call: Call): Token[] {
  if (right.text === '') return [left];
  if (left.text === '') return [copy(right, left.space, right)];
  const lexer = new Lexer(left.text + right.text);
  call.spend(lexer.source.length >> 2);
  lexer.next();
  const whole = lexer.start === 0 && lexer.end === lexer.source.length;
  return whole ? [madeToken(lexer.source, lexer.kind, call, left.space)] : [left, copy(right, false, right)];
}

/** The tokens as they would be typed. */
export function spell(tokens: readonly Token[], escape = false): string {
  const spelled = tokens.filter((token) => token.text !== '');
  return spelled
    .map(({ text, kind, space }, index) => {
      const literal = escape && (kind === 'string' || kind === 'character');
      return (space && index ? ' ' : '') + (literal ? text.replace(/["\\]/g, '\\$&').replace(/\r?\n/g, '\\n') : text);
    })
    .join('');
}

function stringify(tokens: readonly Token[]): string {
  return `"${spell(tokens, true)}"`;
}
