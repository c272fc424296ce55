/** A compiler's assembly as it is shown, with where each line came from. */

/** A place in the source, and the chain of inlined calls that led to it. Line 0 means that the compiler lost it. */
export interface Origin {
  /** As the compiler spelled it. */
  readonly file: string;
  readonly line: number;
  /** In bytes, from 1; 0 when not known. */
  readonly column: number;
  readonly caller: Origin | undefined;
}

export interface ListingLine {
  text: string;
  origin?: Origin | undefined;
  /** Its line in the compiler's own file, from 1, which is how an assembler's error names it. */
  rawLine: number;
}

export interface Listing {
  lines: ListingLine[];
  /** The index of the line at which each function begins, by symbol. */
  starts: Map<string, number>;
}

/** Outermost first. */
export function framesOf(origin: Origin | undefined): Origin[] {
  const frames: Origin[] = [];
  for (let frame = origin; frame; frame = frame.caller) frames.push(frame);
  return frames.reverse();
}

/** Reads the `.file N "folder" "name"` table, wherever in the text its rows stand. */
export function fileTable(text: string): Map<number, string> {
  const files = new Map<number, string>();
  for (const row of text.matchAll(/^[ \t]*\.file[ \t]+(\d+)[ \t]+"((?:[^"\\\n]|\\.)*)"(?: "((?:[^"\\\n]|\\.)*)")?/gm)) {
    const first = unescape(row[2]!);
    const name = row[3] === undefined ? undefined : unescape(row[3]);
    const whole = name === undefined ? first : !first || /^(?:\/|\w:[\\/])/.test(name) ? name : `${first}/${name}`;
    files.set(Number(row[1]), whole);
  }
  return files;
}

/** Assemblers write each byte of a non-ASCII character as an octal escape. */
function unescape(text: string): string {
  return text.replace(/(?:\\[0-3][0-7]{2})+|\\(.)/g, (found, single?: string) => {
    if (single !== undefined) return single === 't' ? '\t' : single === 'n' ? '\n' : single;
    const bytes = found.replace(
      /\\(\d+)/g,
      (_, octal: string) => `%${parseInt(octal, 8).toString(16).padStart(2, '0')}`,
    );
    try {
      return decodeURIComponent(bytes);
    } catch {
      return found;
    }
  });
}
