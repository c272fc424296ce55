/** A small PTX kernel with seeded operands, and how its results on a card and on the machine are compared. */
import { createHash } from 'node:crypto';
import { decoderOf, doubleOf, encoderOf, wordsOf } from '../../../server/src/ir/formats';
import { encodeTensorMap } from '../../../server/src/machine/tensor-map';
import { addressOf, runText } from '../machine';

/** Words that each thread reads into %x0 and so on. */
export const INPUTS = 16;

export interface Case {
  name: string;
  /** It leaves its results in %y0 and so on. %t is the thread, %in and %out the buffers, and `tile` shared memory. */
  body: string;
  results: number;
  /** What each input word holds. The last serves for the rest. */
  operands: string[];
  /** The results are floats of this type, whose NaNs are all alike. */
  format?: string;
  /** How far they may differ, as a share of their size or of 1, whichever is larger. */
  within?: number;
  threads?: number;
  blocks?: number;
  cluster?: number;
  /** Tensor maps of the input and the output, as %from and %to. The shape is outermost first. */
  map?: { scalar: string; shape: number[]; box: number[]; swizzle: number };
}

export const threadsOf = ({ threads = 128, blocks = 1 }: Case) => threads * blocks;

export function textOf({ body, results, map }: Case) {
  const each = (count, line) => Array.from({ length: count }, (_, at) => line(at)).join('\n');
  const maps = map ? ', .param .align 64 .b8 from[128], .param .align 64 .b8 to[128]' : '';
  return `.version 8.4
.target sm_90a
.address_size 64
.shared .align 1024 .b8 tile[32768];
.shared .align 8 .b64 gate;
.visible .entry check(.param .u64 in, .param .u64 out${maps}) {
.reg .b32 %t, %g, %s, %m, %x<${INPUTS}>, %y<${Math.max(results, 1)}>, %r<16>;
.reg .b64 %in, %out, %at, %from, %to, %l<16>;
.reg .b16 %h<16>;
.reg .pred %p<8>;
ld.param.u64 %in, [in];
ld.param.u64 %out, [out];
${map ? 'mov.b64 %from, from; cvta.param.u64 %from, %from; mov.b64 %to, to; cvta.param.u64 %to, %to;' : ''}
mov.u32 %t, %tid.x; mov.u32 %g, %ctaid.x; mov.u32 %s, %ntid.x; mad.lo.u32 %g, %g, %s, %t;
mov.u32 %s, tile; mov.u32 %m, gate;
mad.wide.u32 %at, %g, ${4 * INPUTS}, %in;
${each(INPUTS, (at) => `ld.global.b32 %x${at}, [%at+${4 * at}];`)}
${each(results, (at) => `mov.b32 %y${at}, 0;`)}
${body}
mad.wide.u32 %at, %g, ${4 * results}, %out;
${each(results, (at) => `st.global.b32 [%at+${4 * at}], %y${at};`)}
ret;
}
`;
}

const EDGES = [
  0,
  -0,
  1,
  -1,
  0.5,
  1.5,
  2.5,
  -2.5,
  Infinity,
  -Infinity,
  NaN,
  65504,
  1e-7,
  1e-40,
  -1e-40,
  3e38,
  448,
  2 ** 31,
  -(2 ** 31),
];
const WHOLE_EDGES = [0, 1, -1, 2, 255, 0x8000, 0xffff, 2 ** 31, 2 ** 31 - 1];

/** `f32` has edge cases too, `f32:tame` has none, `f32:positive` no signs either, and `f32:whole` only small integers. */
function draw(kind, random) {
  const word = () => Math.floor(random() * 2 ** 32);
  const pick = (all) => all[Math.floor(random() * all.length)];
  if (kind === 'bits') return [random() < 0.2 ? pick(WHOLE_EDGES) : word() >>> pick([0, 0, 0, 12, 24])];
  if (kind === 'divisor') return [(word() >>> pick([0, 12, 24])) | 2];
  if (kind.startsWith('below')) return [word() % Number(kind.slice(5))];
  const [format, sort] = kind.split(':');
  const real = () => {
    if (sort === 'whole') return Math.floor(random() * 7) - 3;
    if (sort) return sort === 'positive' ? 0.1 + random() * 3 : random() * 6 - 3;
    return random() < 0.2 ? pick(EDGES) : (random() * 2 - 1) * 2 ** pick([-18, -8, 0, 0, 1, 4, 9, 17, 33, 64]);
  };
  if (format === 'f64') return [...wordsOf(real())];
  const bits = { f32: 32, f16: 16, bf16: 16 }[format] ?? 8;
  let packed = 0;
  for (let at = 0; at < 32; at += bits) packed |= encoderOf(format)(real()) << at;
  return [packed];
}

export function inputOf(one: Case, seed) {
  let state = createHash('sha256').update(`${one.name} ${seed}`).digest().readUInt32LE() | 1;
  const random = () => {
    state ^= state << 13;
    state ^= state >>> 17;
    state ^= state << 5;
    return (state >>> 0) / 2 ** 32;
  };
  const words = [];
  for (let thread = 0; thread < threadsOf(one); thread++) {
    const own = [];
    for (let at = 0; own.length < INPUTS; at++) own.push(...draw(one.operands[at] ?? one.operands.at(-1), random));
    words.push(...own.slice(0, INPUTS));
  }
  return Int32Array.from(words);
}

/** A case with no results of its own writes a buffer as large as its input. */
export const outputWords = (one: Case) => threadsOf(one) * (one.results || INPUTS);

export function onMachine(one: Case, seed) {
  const { map, threads = 128, blocks, cluster } = one;
  const output = new Int32Array(outputWords(one));
  const mapOf = (index) => {
    let stride = map.scalar === 'f16' ? 2 : 4;
    const axes = map.shape
      .toReversed()
      .map((length, axis) => ({ length, box: map.box.at(-1 - axis), step: 1, stride: (stride *= length) / length }));
    return encodeTensorMap({
      ...addressOf(index),
      type: { f16: 6, f32: 7, u32: 2 }[map.scalar],
      swizzle: map.swizzle,
      fillsNan: false,
      axes,
    });
  };
  const more = map ? [mapOf(0), mapOf(1)] : [];
  const { hazards } = runText(textOf(one), 'sm_90a', 'check', [inputOf(one, seed), output], {
    threads,
    blocks,
    cluster,
    more,
  });
  return { output, hazards };
}

function valuesOf({ format }: Case, words: Int32Array): number[] {
  if (!format) return [...words];
  if (format === 'f64')
    return Array.from({ length: words.length / 2 }, (_, at) => doubleOf(words[2 * at], words[2 * at + 1]));
  const bits = { f32: 32, f16: 16, bf16: 16 }[format] ?? 8;
  return [...words].flatMap((word) =>
    Array.from({ length: 32 / bits }, (_, at) => decoderOf(format)(word >>> (at * bits))),
  );
}

const SAMPLED_WORDS = 32;

/** What is kept of a card's results: a digest if they must be equal, and the first few if they need only be near. */
export function sampleOf(one: Case, words: Int32Array) {
  if (one.within) return Buffer.from(words.slice(0, SAMPLED_WORDS).buffer).toString('base64');
  const text = valuesOf(one, words).map((value) => (Object.is(value, -0) ? '-0' : value));
  return createHash('sha256').update(text.join()).digest('hex').slice(0, 12);
}

export const wordsInSample = (sample) => new Int32Array(new Uint8Array(Buffer.from(sample, 'base64')).buffer);

/** The first value that differs, in words. `card` may be shorter. */
export function mismatch(one: Case, card: Int32Array, machine: Int32Array) {
  const [wanted, got] = [valuesOf(one, card), valuesOf(one, machine)];
  const near = (a, b) => Object.is(a, b) || (one.within && Math.abs(a - b) <= one.within * Math.max(1, Math.abs(a)));
  const at = wanted.findIndex((value, index) => !near(value, got[index]));
  const wrong = wanted.filter((value, index) => !near(value, got[index])).length;
  return at < 0
    ? undefined
    : `${wrong} of ${wanted.length} differ; value ${at} is ${wanted[at]} on the card and ${got[at]} here`;
}
