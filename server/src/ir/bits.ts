/** Moving bits between words, for values of any width. */
import { type Builder, wordsFor } from './builder';
import type { Register, Value } from './ir';
import { laneFunction } from './lanes';

const maskOf = (length: number) => -1 >>> (32 - length);

const FIELD = laneFunction('field', 'iii', 'i', (word, start, mask) => (word >>> start) & mask, true);
const STRADDLE = laneFunction(
  'straddle',
  'iiii',
  'i',
  (low, high, start, mask) => ((low >>> start) | (high << (32 - start))) & mask,
  true,
);
const INSERT = laneFunction(
  'insert',
  'iiii',
  'i',
  (word, piece, start, mask) => (word & ~mask) | ((piece << start) & mask),
  true,
);
const EXTEND = laneFunction('extend', 'ii', 'i', (word, spare) => (word << spare) >> spare, true);
const SIGN = laneFunction('sign', 'i', 'i', (word) => word >> 31);
const SELECT = laneFunction('select', 'iii', 'i', (test, yes, no) => (test ? yes : no), true);

/** Bits beyond the value are 0. */
export function bitsOf(b: Builder, value: Value, start: number, length: number): Value {
  return Array.from({ length: wordsFor(length) }, (_, at) => {
    const [index, shift] = [(start >> 5) + at, start & 31];
    const taken = Math.min(32, length - 32 * at);
    const [low = b.word(0), high] = [value[index], value[index + 1]];
    if (shift === 0 && taken === 32) return low;
    const field = [b.word(shift), b.word(maskOf(taken))];
    return (
      shift + taken > 32 && high !== undefined ? b.apply(STRADDLE, low, high, field) : b.apply(FIELD, low, field)
    )[0]!;
  });
}

export function withBits(b: Builder, value: Value, start: number, length: number, piece: Value): Value {
  return value.map((word, at) => {
    const [from, to] = [Math.max(start, 32 * at), Math.min(start + length, 32 * at + 32)];
    if (from >= to) return word;
    const part =
      (from - start) % 32 === 0 ? piece[(from - start) / 32]! : bitsOf(b, piece, from - start, to - from)[0]!;
    if (to - from === 32) return part;
    return b.apply(INSERT, word, part, b.word(from & 31), b.word(maskOf(to - from) << (from & 31)))[0]!;
  });
}

export function split(b: Builder, value: Value, bits: number, count: number): Value[] {
  return Array.from({ length: count }, (_, at) => bitsOf(b, value, at * bits, bits));
}

export function joined(b: Builder, pieces: readonly Value[], bits: number): Value {
  if (bits % 32 === 0 || pieces.length === 1) return pieces.flat();
  let value = b.constant(0, pieces.length * bits);
  for (const [at, piece] of pieces.entries()) value = withBits(b, value, at * bits, bits, piece);
  return value;
}

export function resized(b: Builder, value: Value, from: number, to: number, signed = false): Value {
  if (to <= from) return to === from ? value : bitsOf(b, value, 0, to);
  const words = [...value];
  if (signed && from % 32 !== 0) words.push(b.apply(EXTEND, words.pop()!, b.word(32 - (from % 32)))[0]!);
  if (words.length < wordsFor(to)) {
    const filler = signed ? b.apply(SIGN, words.at(-1)!)[0]! : b.word(0);
    while (words.length < wordsFor(to)) words.push(filler);
  }
  return signed ? bitsOf(b, words, 0, to) : words;
}

export function select(b: Builder, test: Register, yes: Value, no: Value): Value {
  const known = b.known(test);
  if (known !== undefined) return known ? yes : no;
  return yes.map((word, at) => (word === no[at] ? word : b.apply(SELECT, test, word, no[at]!)[0]!));
}
