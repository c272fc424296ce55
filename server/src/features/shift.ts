/** Carries stored locations across the edits that came after their analysis. */
import type { Location } from '../protocol/findings';
import { between, compare, endOf, type Point } from './locations';

/** The text from `start` to `end` was replaced by text that now ends at `newEnd`. */
export interface Change {
  start: Point;
  end: Point;
  newEnd: Point;
}

export function changeOf(start: Point, end: Point, text: string): Change {
  const lines = text.split(/\r\n|\r|\n/);
  const column = (lines.length === 1 ? start.column : 1) + lines.at(-1)!.length;
  return { start, end, newEnd: { line: start.line + lines.length - 1, column } };
}

function movedPast(point: Point, { end, newEnd }: Change): Point {
  const column = point.line === end.line ? point.column - end.column + newEnd.column : point.column;
  return { line: point.line - end.line + newEnd.line, column };
}

/** Undefined when an edit took either end away. */
export function shifted<L extends Location>(location: L, changes: readonly Change[]): L | undefined {
  if (changes.length === 0) return location;
  let [start, end]: [Point, Point] = [location, endOf(location)];
  for (const change of changes) {
    if (compare(end, change.start) <= 0) continue;
    if (compare(change.end, start) <= 0) start = movedPast(start, change);
    else if (compare(change.start, start) < 0 || compare(end, change.end) < 0) return undefined;
    else if (compare(change.start, start) === 0 && compare(end, change.end) === 0) return undefined;
    end = movedPast(end, change);
  }
  return { ...location, ...between(location.path, start, end) };
}
