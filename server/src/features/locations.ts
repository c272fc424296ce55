/** Comparing and converting positions. Lines and columns count from 1. */
import type { Location } from '../protocol/findings';

export interface Point {
  line: number;
  column: number;
}

export function compare(a: Point, b: Point): number {
  return a.line - b.line || a.column - b.column;
}

export function endOf({ endLine, endColumn }: Location): Point {
  return { line: endLine, column: endColumn };
}

export function between(path: string, start: Point, end: Point): Location {
  return { path, line: start.line, column: start.column, endLine: end.line, endColumn: end.column };
}

/** Both ends count, since a cursor just after a word is on it. */
export function contains(location: Location, point: Point): boolean {
  return compare(location, point) <= 0 && compare(point, endOf(location)) <= 0;
}

export function keyOf({ path, line, column, endLine, endColumn }: Location): string {
  return `${line}:${column}-${endLine}:${endColumn} ${path}`;
}
