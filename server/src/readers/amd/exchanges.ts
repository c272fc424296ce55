/** How AMD's lanes read each other's registers. A row is 16 lanes. */
import type { Builder } from '../../ir/builder';
import { type Register, Unsupported, type Value, type WaveFunction, type WaveView } from '../../ir/ir';

const fromActive = (wave: WaveView, input: number, lane: number) => (wave.isActive(lane) ? wave.read(input, lane) : 0);

export const EXCHANGES = {
  ballot: {
    uniform: true,
    apply(wave, _, word) {
      let mask = 0;
      for (let bit = 0; bit < 32; bit++) if (fromActive(wave, 0, 32 * word + bit) !== 0) mask |= 1 << bit;
      return mask;
    },
  },
  first: { uniform: true, apply: (wave, lane) => wave.read(0, lane) },
  read: { uniform: true, apply: (wave, lane) => wave.read(0, wave.read(1, lane) & (wave.size - 1)) },
  otherHalf: { apply: (wave, lane) => wave.read(0, (lane ^ 32) % wave.size) },
  /** DPP8: three bits choose the source of each lane of eight. */
  eights: { apply: (wave, lane) => fromActive(wave, 0, (lane & ~7) | ((wave.read(1, lane) >>> (3 * (lane & 7))) & 7)) },
} satisfies Record<string, WaveFunction>;

const addressed = (wave: WaveView, lane: number, lanes: number) =>
  (lane & -lanes) | ((wave.read(0, lane) >> 2) & (lanes - 1));

/** Takes a byte address, then a value. */
export function pulling(lanes: number): WaveFunction {
  return { apply: (wave, lane) => fromActive(wave, 1, addressed(wave, lane, lanes)) };
}

/** Of several lanes that write to one, the last wins. */
export function pushing(lanes: number): WaveFunction {
  return {
    apply(wave, lane) {
      let from = wave.size - 1;
      while (from >= 0 && !(wave.isActive(from) && addressed(wave, from, lanes) === lane)) from--;
      return from < 0 ? 0 : wave.read(1, from);
    },
  };
}

const inQuad = (lane: number, selectors: number) => (lane & ~3) | ((selectors >> (2 * (lane & 3))) & 3);

/** The lane that `dpp_ctrl` names; -1 for none. */
function sourceOf(control: number, lane: number): number {
  const [row, at, by] = [lane & ~15, lane & 15, control & 15];
  if (control < 0x100) return inQuad(lane, control);
  const byKind: Record<number, number> = {
    0x10: at + by < 16 ? lane + by : -1,
    0x11: at >= by ? lane - by : -1,
    0x12: row | ((at - by) & 15),
    0x15: row | by,
    0x16: lane ^ by,
  };
  const whole: Record<number, number> = {
    0x130: lane < 63 ? lane + 1 : -1,
    0x134: (lane + 1) & 63,
    0x138: lane - 1,
    0x13c: (lane - 1) & 63,
    0x140: lane ^ 15,
    0x141: lane ^ 7,
    0x142: row - 1,
    0x143: lane >= 32 ? 31 : -1,
  };
  const source = whole[control] ?? byKind[control >> 4];
  if (source === undefined) throw new Unsupported();
  return source;
}

/** A lane is not enabled if a mask leaves it out, or if it has no source and `bound_ctrl` does not give it 0. */
export function dpp(
  b: Builder,
  given: Value,
  [control, rows, banks, zeroes]: number[],
): { value: Value; enabled: Register } {
  const sources = Array.from({ length: 64 }, (_, lane) => sourceOf(control!, lane));
  const apply: WaveFunction['apply'] = (wave, lane, output) => {
    const source = sources[lane]!;
    const found = source >= 0 && source < wave.size && wave.isActive(source);
    if (output === 0) return found ? wave.read(0, source) : 0;
    return (rows! >> (lane >> 4)) & (banks! >> ((lane >> 2) & 3)) & Number(found || zeroes !== 0);
  };
  const [value, enabled] = b.across({ apply }, given, 2);
  return { value: [value!], enabled: enabled! };
}

/** `ds_swizzle_b32`: within quads, by rotation, or by masks for and, or and xor. */
export function swizzle(b: Builder, given: Value, pattern: number): Value {
  if (pattern >= 0xe000) throw new Unsupported();
  const [first, second, third] = [pattern & 31, (pattern >> 5) & 31, (pattern >> 10) & 31];
  const source = (lane: number) => {
    if (pattern >= 0xc000) return (lane & (32 | first)) | ((lane + (pattern & 0x400 ? -second : second)) & 31 & ~first);
    return pattern & 0x8000 ? inQuad(lane, pattern) : (lane & 32) | (((lane & first) | second) ^ third);
  };
  return b.across({ apply: (wave, lane) => fromActive(wave, 0, source(lane)) }, given);
}

/** `v_permlane16_b32` and `v_permlanex16_b32`. `selectors` has four bits for each lane of a row. */
export function rowPermute(
  b: Builder,
  crosses: boolean,
  old: Value,
  given: Value,
  selectors: Value,
  [anyLane, zeroes]: number[],
): Value {
  const apply: WaveFunction['apply'] = (wave, lane) => {
    const source =
      ((lane & ~15) ^ (crosses ? 16 : 0)) | ((wave.read(2 + ((lane >> 3) & 1), lane) >>> (4 * (lane & 7))) & 15);
    return anyLane || wave.isActive(source) ? wave.read(1, source) : zeroes ? 0 : wave.read(0, lane);
  };
  return b.across({ apply }, [...old, ...given, ...selectors]);
}

/** The odd stretches of `lanes` of the first word change places with the even ones of the second. */
export function swapRows(b: Builder, lanes: number, words: Value): Value {
  const apply: WaveFunction['apply'] = (wave, lane, output) =>
    wave.read(lane & lanes ? 1 : 0, output ? lane | lanes : lane & ~lanes);
  return b.across({ apply }, words, 2);
}

/** `ds_read_b64_tr_*`: what a row of lanes has read is a matrix of 16 columns, and each lane gets a column. */
export function transposed(b: Builder, words: Value, bits: number): Value {
  const [perLane, perWord] = [64 / bits, 32 / bits];
  const apply: WaveFunction['apply'] = (wave, lane, output) => {
    const start = ((lane & 15) % perLane) * bits;
    let word = 0;
    for (let at = 0; at < perWord; at++) {
      const source = (lane & ~15) + (output * perWord + at) * (16 / perLane) + Math.floor((lane & 15) / perLane);
      word |= ((wave.read(start >> 5, source) >>> (start & 31)) & ((1 << bits) - 1)) << (at * bits);
    }
    return word;
  };
  return b.across({ moves: true, apply }, words, 2);
}
