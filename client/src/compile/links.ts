/** Which lines of a listing and of its source belong together. All lines count from 0. */
import type { AssemblyListing } from '../../../server/src/protocol/compile';

export type LineRange = readonly [first: number, last: number];

/** The rows that came from these source lines, directly or through a call on one of them. */
export function rowsFrom({ sourceLines }: AssemblyListing, ranges: readonly LineRange[]): number[] {
  const selected = (line: number) => ranges.some(([first, last]) => first < line && line <= last + 1);
  return sourceLines.flatMap((lines, row) => (lines.some(selected) ? [row] : []));
}

/** The source lines behind these rows, each call before what it inlined. */
export function linesBehind({ sourceLines }: AssemblyListing, ranges: readonly LineRange[]): number[] {
  const lines = ranges.flatMap(([first, last]) => sourceLines.slice(first, last + 1).flat());
  return [...new Set(lines)].map((line) => line - 1);
}
