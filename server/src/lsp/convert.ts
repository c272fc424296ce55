/** Between our locations, which count from 1, and the protocol's. */
import type { MarkupContent, Position, Range } from 'vscode-languageserver/node';
import type { Point } from '../features/locations';
import type { Location } from '../protocol/findings';

export function rangeOf({ line, column, endLine, endColumn }: Location): Range {
  return { start: { line: line - 1, character: column - 1 }, end: { line: endLine - 1, character: endColumn - 1 } };
}

export function pointOf({ line, character }: Position): Point {
  return { line: line + 1, column: character + 1 };
}

export function markdown(value: string): MarkupContent {
  return { kind: 'markdown', value };
}
