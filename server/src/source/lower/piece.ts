import { countUpTo } from '../file';
import { markText, type Marked } from '../parse/marks';
import type { Body } from '../parse/outline';
import { parseTree, type Grammar, type Node } from '../parse/tree';
import type { Usage } from '../parse/usage';
import type { Declaration, Piece, Statement } from '../syntax';
import type { Context } from './context';
import { lowerDeclarations, lowerDefinition } from './declarations';
import { lowerExpression } from './expressions';
import { lowerLambdaFunction } from './functions';
import { lowerStatement } from './statements';

/** Parses a piece with `{}` for each function body; a body is parsed when it is first asked for. */
export function lowerPiece(grammar: Grammar, piece: Piece, bodies: readonly Body[]): Declaration[] {
  const parts: string[] = [];
  // From offset `cuts[i]` of the shortened text on, offsets in the piece are `shifts[i]` greater.
  const cuts = [0];
  const shifts = [0];
  let taken = 0;
  let length = 0;
  for (const { start, end } of bodies) {
    parts.push(piece.text.slice(taken, start), '{}');
    length += start - taken + 2;
    taken = end;
    cuts.push(length - 1);
    shifts.push(end - length);
  }
  const marked = markText(parts.join('') + piece.text.slice(taken));
  const root = parseTree(grammar, marked.text, (offset) => offset + (shifts[countUpTo(cuts, offset) - 1] ?? 0));
  if (root.broken) return [{ kind: 'unparsedDeclaration', at: { piece, start: 0, end: piece.text.length } }];
  const context = contextOf(grammar, piece, marked.usage, new Map(bodies.map((body) => [body.start, body])));
  return root.children.flatMap((node) => lowerDeclarations(context, node));
}

function lowerBody(grammar: Grammar, piece: Piece, { start, end, finished }: Body, outer: Usage): Statement {
  const at = { piece, start, end };
  if (finished) {
    const { block, usage } = parseBlock(grammar, markText(piece.text.slice(start, end), outer), start);
    if (block) return lowerStatement(contextOf(grammar, piece, usage), block);
  }
  // With a brace missing there is no telling which statements belong together, so none of them is trusted.
  return { kind: 'block', at, body: [{ kind: 'unparsedStatement', at }] };
}

function parseBlock(grammar: Grammar, { text, usage }: Marked, start: number): { block?: Node; usage: Usage } {
  const { children, broken } = parseTree(grammar, text, (offset) => start + offset);
  const whole = !broken && children.length === 1 && children[0]!.type === 'block' && !children[0]!.broken;
  return { block: whole ? children[0] : undefined, usage };
}

function deferBody(grammar: Grammar, piece: Piece, body: Body, usage: Usage): () => Statement {
  return () => lowerBody(grammar, piece, body, usage);
}

function contextOf(grammar: Grammar, piece: Piece, usage: Usage, bodies?: ReadonlyMap<number, Body>): Context {
  const context: Context = {
    piece,
    usage,
    at: ({ start, end }) => ({ piece, start, end }),
    text: ({ start, end }) => piece.text.slice(start, end),
    expression: (node) => lowerExpression(context, node),
    statement: (node) => lowerStatement(context, node),
    declarations: (node) => lowerDeclarations(context, node),
    lambda: (node) => lowerLambdaFunction(context, node),
    definition: (node) => lowerDefinition(context, node),
    deferred(block) {
      const body = bodies?.get(block.start);
      return body && deferBody(grammar, piece, body, usage);
    },
    reread(start, end) {
      const opening = '{return ';
      const marked = markText(`${opening}${piece.text.slice(start, end)};}`, usage);
      const statement = parseBlock(grammar, marked, start - opening.length).block?.children[0];
      const value = statement && !statement.broken ? statement.children[0] : undefined;
      return value ? lowerExpression(context, value) : { kind: 'unparsed', at: { piece, start, end } };
    },
  };
  return context;
}
