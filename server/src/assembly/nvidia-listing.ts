/** Reads nvcc's PTX, and the SASS that `nvdisasm -c -gi` prints. */
import { fileTable, type Listing, type Origin } from './listing';

const PTX_FUNCTION = /^(?:\.\w+ )*\.(?:entry|func) +(?:\([^)]*\) *)?([\w$]+)/;
const PTX_LOC = /^\s*\.loc\s+(\d+) (\d+) (\d+)(?:.*inlined_at (\d+ \d+ \d+))?/;

export function readPtx(text: string): Listing {
  const files = fileTable(text);
  const listing: Listing = { lines: [], starts: new Map() };
  // `inlined_at` names only the nearest call; the `.loc` that last stood there gives the rest of the chain.
  const latest = new Map<string, Origin>();
  let origin: Origin | undefined;
  const originAt = (place: string, caller?: Origin): Origin => {
    const [file, line = 0, column = 0] = place.split(' ').map(Number);
    return { file: files.get(file!) ?? '', line, column, caller };
  };
  for (const [index, raw] of text.split(/\r?\n/).entries()) {
    const loc = PTX_LOC.exec(raw);
    if (loc) {
      const place = loc.slice(1, 4).join(' ');
      origin = originAt(place, loc[4] ? (latest.get(loc[4]) ?? originAt(loc[4])) : undefined);
      latest.set(place, origin);
      continue;
    }
    if (/^\s*\.section\s+\.debug/.test(raw)) break;
    if (/^\s*\.file\s/.test(raw) || (!raw.trim() && !listing.lines.at(-1)?.text.trim())) continue;
    const symbol = PTX_FUNCTION.exec(raw)?.[1];
    if (symbol) listing.starts.set(symbol, listing.lines.length);
    if (raw === '}') origin = undefined;
    listing.lines.push({ text: raw, rawLine: index + 1, origin: /^\s+\S/.test(raw) ? origin : undefined });
  }
  return listing;
}

const SASS_FRAME = /^\s*\/\/## File "(.*?)", line (\d+)(?: inlined at |\s*$)/;
const SASS_INSTRUCTION = /^\s+(\/\*[\da-f]+\*\/) {1,14}(.*)/;

export function readSass(text: string): Listing {
  const listing: Listing = { lines: [], starts: new Map() };
  let frames: { file: string; line: number }[] = [];
  let origin: Origin | undefined;
  for (const [index, raw] of text.split(/\r?\n/).entries()) {
    const rawLine = index + 1;
    const frame = SASS_FRAME.exec(raw);
    const instruction = SASS_INSTRUCTION.exec(raw);
    const label = /^(\S+):$/.exec(raw)?.[1];
    if (frame) frames.push({ file: frame[1]!, line: Number(frame[2]) });
    else if (instruction) {
      if (frames.length) origin = undefined;
      for (const one of frames.reverse()) origin = { ...one, column: 0, caller: origin };
      frames = [];
      listing.lines.push({ text: `  ${instruction[1]} ${instruction[2]}`, rawLine, origin });
    } else if (label && !label.startsWith('.text.')) {
      if (!label.startsWith('.L')) {
        if (listing.lines.length) listing.lines.push({ text: '', rawLine });
        listing.starts.set(label, listing.lines.length);
        origin = undefined;
      }
      listing.lines.push({ text: raw, rawLine });
    }
  }
  return listing;
}
