import type { LaneFunction } from '../../ir/lanes';
import type { Span } from '../memory';

/** The data of a copy, between its reading and its writing. A piece that is never read is zeros. */
export class Parcel {
  private readonly words: Int32Array;
  private readonly starts: number[] = [];
  private unwritten: Int32Array | undefined;

  /** A span's lanes number the pieces. */
  constructor(bytes: number, pieces: number) {
    for (let word = 0; 4 * word < bytes; word++) this.starts.push(word * pieces);
    this.words = new Int32Array(this.starts.length * pieces);
  }

  fill(word: number): void {
    this.words.fill(word);
  }

  take(span: Span): void {
    const { data, unwritten } = span.region;
    data.read(span, this.words, this.starts);
    if (unwritten && unwritten.firstSet(span) >= 0)
      unwritten.read(span, (this.unwritten ??= new Int32Array(this.words.length)), this.starts);
  }

  deliver(span: Span): void {
    const { data, unwritten } = span.region;
    data.write(span, this.words, this.starts);
    if (this.unwritten) unwritten?.write(span, this.unwritten, this.starts);
    else unwritten?.clear(span);
  }

  /** Each piece is one element. */
  combine(span: Span, update: LaneFunction): void {
    const { region, bytes, count, lanes, offsets } = span;
    const length = Math.min(4, bytes);
    for (let at = 0; at < count; at++) {
      const old = this.starts.map((_, word) => region.data.get(offsets[at]! + 4 * word, length));
      const next = update.evaluate([...old, ...this.starts.map((start) => this.words[start + lanes[at]!]!)]);
      for (const word of this.starts.keys()) region.data.set(offsets[at]! + 4 * word, length, next[word]!);
    }
  }
}

/** A `Touch`'s `source`. It is seldom asked, so its table is made only then. */
export function sourcesOf(from: readonly Span[], to: Span): (offset: number) => string | undefined {
  let table: Map<number, string | undefined> | undefined;
  const pieces = ({ count, lanes, offsets }: Span) =>
    Array.from({ length: count }, (_, at) => [lanes[at]!, offsets[at]!] as const);
  return (offset) => {
    if (!table) {
      const read = new Map(
        from.flatMap((span) =>
          pieces(span).map(([lane, at]) => [lane, `${span.region.where(at, 0).name} ${at} ${span.bytes}`]),
        ),
      );
      table = new Map(pieces(to).map(([lane, at]) => [at, read.get(lane) ?? 'zeros']));
    }
    return table.get(offset);
  };
}
