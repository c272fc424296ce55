/** Maps spans of preprocessed text back to the files. */
import type { Location } from '../protocol/findings';
import { countUpTo, type SourceFile } from './file';
import { Lexer } from './lexer';
import type { Placement } from './pieces';
import { STRIDE, type Chunk } from './preprocess/chunk';
import type { Macro } from './preprocess/macros';
import type { Piece, Span } from './syntax';

/** The part of a span that lies in the chunk where it begins. */
interface Extent {
  chunk: Chunk;
  start: number;
  end: number;
  /** The runs of its first and last characters. */
  first: number;
  last: number;
  /** What is left of the span for later chunks. */
  rest?: Span;
}

export class Locator {
  private placed: Map<Piece, Placement> | undefined;

  constructor(
    private readonly placements: readonly Placement[],
    /** The definition in this unit of a macro that a cached header may have met in another. */
    private readonly current: (macro: Macro) => Macro | undefined,
  ) {}

  fileOf(span: Span): SourceFile | undefined {
    return this.extentOf(span)?.chunk.file;
  }

  locate(span: Span): Location | undefined {
    const extent = this.extentOf(span);
    if (!extent) return undefined;
    const { file } = extent.chunk;
    const [from, firstEnd] = siteOf(extent);
    let to = firstEnd;
    // A declaration with an include inside ends where its own file last has a part in it.
    for (let next = extent.rest && this.extentOf(extent.rest); next; next = next.rest && this.extentOf(next.rest))
      if (next.chunk.file === file) to = Math.max(to, siteOf(next)[1]);
    return file.locate(from, span.end > span.start ? to : from);
  }

  spelling(span: Span): Location | undefined {
    const extent = this.extentOf(span);
    if (!extent || extent.rest) return undefined;
    const { chunk, first, last } = extent;
    const { runs, origins, file } = chunk;
    const typedAt = (run: number, offset: number) => runs[run * STRIDE + 3]! + offset - runs[run * STRIDE]!;
    const [start, end] = [typedAt(first, extent.start), typedAt(last, extent.end)];
    const [from, to] = siteOf(extent);
    const origin = origins[first];
    if (origin && origin === origins[last] && runs[first * STRIDE + 1] === runs[last * STRIDE + 1] && start < end) {
      const macro = this.current(origin);
      if (macro?.file && isOneExpansion(extent, origin))
        return macro.file.locate(macro.start + start, macro.start + end);
    }
    // A range that stops among a macro's arguments has a bracket open that the span has not.
    if (openBrackets(file.joined.slice(from, to)) !== openBrackets(chunk.text.slice(extent.start, extent.end)))
      return undefined;
    if (origin === undefined && origins[last] === undefined && start === from && end === to)
      return file.locate(from, to);
    return coversWholeUses(extent, from, to) ? file.locate(from, to) : undefined;
  }

  private extentOf({ piece, start, end }: Span): Extent | undefined {
    this.placed ??= new Map(this.placements.map((placement) => [placement.piece, placement]));
    const placement = this.placed.get(piece);
    if (!placement) return undefined;
    let offset = placement.start + start;
    for (const chunk of placement.chunks) {
      const { length } = chunk.text;
      if (offset >= length && chunk !== placement.chunks.at(-1)) {
        offset -= length;
        continue;
      }
      const stop = Math.min(length, offset + end - start);
      const runAt = (at: number) => Math.max(0, countUpTo(chunk.runs, at, STRIDE) - 1);
      const more = stop - offset < end - start && chunk !== placement.chunks.at(-1);
      const rest = more ? { piece, start: start + stop - offset, end } : undefined;
      return { chunk, start: offset, end: stop, first: runAt(offset), last: runAt(Math.max(offset, stop - 1)), rest };
    }
    return undefined;
  }
}

function openBrackets(text: string): number {
  let open = 0;
  for (const lexer = new Lexer(text); lexer.next();) open += lexer.is('(') ? 1 : lexer.is(')') ? -1 : 0;
  return open;
}

/** The range of the file that holds all of an extent. */
function siteOf({ chunk: { runs, origins, text }, start, end, first, last }: Extent): [number, number] {
  let from = Infinity;
  let to = 0;
  for (let run = first; run <= last; run++) {
    const begins = runs[run * STRIDE]!;
    const site = runs[run * STRIDE + 1]!;
    if (origins[run] !== undefined) {
      from = Math.min(from, site);
      to = Math.max(to, runs[run * STRIDE + 2]!);
      continue;
    }
    let stop = Math.min(end, runs[(run + 1) * STRIDE] ?? end);
    while (run < last && stop > begins && /\s/.test(text[stop - 1]!)) stop--;
    from = Math.min(from, site + Math.max(0, start - begins));
    to = Math.max(to, site + stop - begins);
  }
  return [from, to];
}

/** Whether the macro's text goes only forward, as it does not in a span over two of its expansions. */
function isOneExpansion({ chunk: { runs, origins }, first, last }: Extent, macro: Macro): boolean {
  let reached = -1;
  for (let run = first; run <= last; run++) {
    if (origins[run] !== macro) continue;
    if (runs[run * STRIDE + 3]! <= reached) return false;
    reached = runs[run * STRIDE + 3]!;
  }
  return true;
}

/** Whether no text outside the extent comes from the same range of the file. */
function coversWholeUses({ chunk, start, end, first, last }: Extent, from: number, to: number): boolean {
  const { runs, origins, text } = chunk;
  const outside = (run: number, begins: number, stops: number) => {
    const [siteFrom, siteTo] = siteOf({ chunk, start: begins, end: stops, first: run, last: run });
    return siteTo <= from || siteFrom >= to;
  };
  const before = start - (/\s*$/.exec(text.slice(Math.max(0, start - 200), start))?.[0].length ?? 0);
  const after = end + (/^\s*/.exec(text.slice(end, end + 200))?.[0].length ?? 0);
  const runBefore = before > runs[first * STRIDE]! ? first : first - 1;
  const runAfter = last + 1 < origins.length && after >= runs[(last + 1) * STRIDE]! ? last + 1 : last;
  return (
    (runBefore < 0 || outside(runBefore, before - 1, before)) &&
    (after >= text.length || outside(runAfter, after, after + 1))
  );
}
