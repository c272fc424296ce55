import { isUtf8 } from 'node:buffer';

export interface Encoding {
  /** Latin-1 stands for any other single-byte or multi-byte encoding, all of whose bytes it keeps. */
  charset: 'utf8' | 'utf16le' | 'utf16be' | 'latin1';
  bom: boolean;
}

const BOM = '\uFEFF';

function charsetOf(bytes: Buffer): Encoding['charset'] {
  if (bytes.length % 2 === 0) {
    if (bytes[0] === 0xff && bytes[1] === 0xfe) return 'utf16le';
    if (bytes[0] === 0xfe && bytes[1] === 0xff) return 'utf16be';
    // With no mark, UTF-16 shows in the zero beside each ASCII character.
    const head = bytes.subarray(0, 1024);
    const zeros = (parity: number) => head.filter((byte, at) => byte === 0 && at % 2 === parity).length;
    if (head.includes(0) && Math.abs(zeros(1) - zeros(0)) > head.length / 4)
      return zeros(1) > zeros(0) ? 'utf16le' : 'utf16be';
  }
  return isUtf8(bytes) ? 'utf8' : 'latin1';
}

/** The text, with no byte order mark, and what `encode` needs to give the same bytes back. */
export function decode(bytes: Buffer): { text: string; encoding: Encoding } {
  const charset = charsetOf(bytes);
  const text = charset === 'utf16be' ? Buffer.from(bytes).swap16().toString('utf16le') : bytes.toString(charset);
  const mark = markOf(charset);
  const bom = text.startsWith(mark);
  return { text: bom ? text.slice(mark.length) : text, encoding: { charset, bom } };
}

export function encode(text: string, { charset, bom }: Encoding): Buffer {
  const whole = bom ? markOf(charset) + text : text;
  return charset === 'utf16be' ? Buffer.from(whole, 'utf16le').swap16() : Buffer.from(whole, charset);
}

/** A file may begin with UTF-8's mark and still hold stray Latin-1 bytes. */
function markOf(charset: Encoding['charset']): string {
  return charset === 'latin1' ? Buffer.from(BOM).toString('latin1') : BOM;
}
