import type { Location } from '../protocol/findings';

const SPLICE = /\\[ \t]*(?:\r\n?|\n)/g;
const LINE_END = /\r\n?|\n/g;

/** How many of the ascending values `values[0]`, `values[stride]`, ... are at most `limit`. */
export function countUpTo(values: ArrayLike<number>, limit: number, stride = 1): number {
  let low = 0;
  let high = values.length / stride;
  while (low < high) {
    const middle = (low + high) >> 1;
    if (values[middle * stride]! <= limit) low = middle + 1;
    else high = middle;
  }
  return low;
}

/** One version of one file. Caches are keyed on the object, so the same content should give the same one. */
export class SourceFile {
  /** The text with its line continuations taken out. Every offset counts in this. */
  readonly joined: string;
  private readonly splices: number[] = [];
  /** Characters taken out up to and including each splice. */
  private readonly removed: number[] = [];
  private starts: number[] | undefined;

  constructor(
    readonly path: string,
    readonly text: string,
    /** The same for every path that leads to this file. */
    readonly identity = path,
  ) {
    let total = 0;
    this.joined = text.replace(SPLICE, (splice, offset: number) => {
      this.splices.push(offset - total);
      this.removed.push((total += splice.length));
      return '';
    });
  }

  locate(start: number, end: number): Location {
    const from = this.inText(start, start);
    return this.locateInText(from, end > start ? this.inText(end, end - 1) : from);
  }

  /** As `locate`, for offsets in `text`. */
  locateInText(start: number, end: number): Location {
    const starts = this.lineStarts;
    const line = countUpTo(starts, start);
    const endLine = countUpTo(starts, end);
    const column = start - starts[line - 1]! + 1;
    return { path: this.path, line, column, endLine, endColumn: end - starts[endLine - 1]! + 1 };
  }

  /** Where each line begins in `text`. */
  get lineStarts(): readonly number[] {
    return (this.starts ??= [0, ...Array.from(this.text.matchAll(LINE_END), (end) => end.index + end[0].length)]);
  }

  private inText(offset: number, lastSplice: number): number {
    return offset + (this.removed[countUpTo(this.splices, lastSplice) - 1] ?? 0);
  }
}

export interface IncludeName {
  name: string;
  angled: boolean;
  /** `#include_next`. */
  next?: boolean;
}

/** The one way in which files reach the reader. */
export interface Sources {
  /** The project's file that an include names; undefined for a vendor's header, and for one that is missing. */
  include(include: IncludeName, from: string): SourceFile | undefined;
}
