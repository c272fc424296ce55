/** Reads the output of `clang -S` for an AMD target. */
import { callersOf } from './inlining';
import { fileTable, type Listing, type ListingLine, type Origin } from './listing';

export interface AmdLine extends ListingLine {
  /** It came from an asm statement. */
  inline: boolean;
  /** The raw line at which that statement begins. */
  statement: number | undefined;
}

export interface AmdFunction {
  symbol: string;
  lines: AmdLine[];
}

export interface AmdAssembly extends Listing {
  functions: AmdFunction[];
}

const FUNCTION = /^\t\.type\t([^,\s]+),@function/;
const LOC = /^\t\.loc\t(\d+) (\d+) (\d+)/;
const DEBUG_LABEL = /^(\.L(?:tmp|func_begin|func_end)\d+):/;

export function readAmdAssembly(text: string): AmdAssembly {
  const files = fileTable(text);
  const assembly: AmdAssembly = { lines: [], starts: new Map(), functions: [] };
  const labels = new Map<string, number>();
  const places: (Omit<Origin, 'caller'> | undefined)[] = [];
  let place: (typeof places)[number];
  let current: AmdFunction | undefined;
  let statement: number | undefined;
  // A kernel's descriptor stands between its last instruction and its end label.
  let inDescriptor = false;

  for (const [index, raw] of text.split(/\r?\n/).entries()) {
    const show = (shown: string, from?: typeof place) => {
      const line = { text: shown, rawLine: index + 1, inline: statement !== undefined, statement, origin: undefined };
      places[assembly.lines.length] = from;
      assembly.lines.push(line);
      current?.lines.push(line);
    };
    if (!current) {
      const symbol = FUNCTION.exec(raw)?.[1];
      if (symbol === undefined) continue;
      if (assembly.lines.length) show('');
      assembly.starts.set(symbol, assembly.lines.length);
      assembly.functions.push((current = { symbol, lines: [] }));
      place = undefined;
      inDescriptor = false;
    } else if (raw.startsWith('\t;;#ASM')) {
      statement = raw.includes('START') ? index + 1 : undefined;
      show(raw, place);
    } else if (statement !== undefined) {
      if (raw.trim()) show(raw.trimEnd().replace(/^\s*/, '\t'), place);
    } else if (raw.startsWith('\t.')) {
      const loc = LOC.exec(raw);
      if (loc) place = { file: files.get(Number(loc[1])) ?? '', line: Number(loc[2]), column: Number(loc[3]) };
      else if (raw.startsWith('\t.section\t.rodata')) inDescriptor = true;
    } else {
      const label = DEBUG_LABEL.exec(raw)?.[1];
      if (label) labels.set(label, assembly.lines.length);
      else if (!inDescriptor && raw.trim()) show(raw, raw[0] === '\t' ? place : undefined);
      if (label?.startsWith('.Lfunc_end')) current = undefined;
    }
  }

  const callers = callersOf(text, labels, files, assembly.lines.length);
  for (const [index, line] of assembly.lines.entries()) {
    const from = places[index];
    if (from) line.origin = { file: from.file, line: from.line, column: from.column, caller: callers[index] };
  }
  return assembly;
}
