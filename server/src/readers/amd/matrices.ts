/** MFMA and WMMA. The layouts up to CDNA 3 and RDNA 4 are those of AMD's Matrix Instruction Calculator. */
import { bitsOf, withBits } from '../../ir/bits';
import { Unsupported, type Value } from '../../ir/ir';
import { bitsOfElement, type ElementType, fragment, type Layout, type MatrixProduct } from '../../ir/matrices';
import { fp8Format } from './arithmetic';
import type { Amd } from './context';

interface Named {
  m: number;
  k: number;
  a: ElementType;
  b: ElementType;
  d: ElementType;
}

const NAME =
  /(mfma|wmma)(_scale)?_(f32|f64|i32|f16|bf16)_(\d+)x\d+x(\d+)_?(?:\d+b_)?(f8f6f4|xf32|f16|bf16|f32|f64|iu?[48]|fp8|bf8)(?:_(fp8|bf8))?/;

/** By `cbsz` for A and `blgp` for B, in the instructions that take any of them. */
const MIXED: ElementType[] = ['e4m3', 'e5m2', 'e2m3', 'e3m2', 'e2m1'];

const products = new Map<string, MatrixProduct>();

/** Small shapes do several products at once, as many as fill the result's registers. */
export function mfma({ m, k, a, b, d }: Named, resultWords: number): MatrixProduct {
  const results = (32 * resultWords) / bitsOfElement(d);
  const batches = (64 * results) / (m * m);
  const operand = (type: ElementType) => {
    const count = (batches * m * k) / 64;
    // A lane's 32 bytes are two stretches of 16, half of K apart.
    const run = count * bitsOfElement(type) === 256 ? 16 : count;
    return fragment(type, 64, count, k, (lane, element) => [
      lane % (batches * m),
      Math.floor(lane / (batches * m)) * run + (element % run) + Math.floor(element / run) * (k / 2),
    ]);
  };
  const layout: Layout = (lane, element) => {
    const group = Math.floor(lane / m);
    if (d === 'f64') return [m === 4 ? 4 * (group % 4) + (group >> 2) : 4 * element + group, lane % m];
    return [4 * ((element >> 2) * (64 / m) + group) + (element & 3), lane % m];
  };
  const sums = fragment(d, 64, results, m, layout);
  return { m, n: m, k, batches, a: operand(a), b: operand(b), c: sums, d: sums };
}

/** RDNA 3 repeats A and B in each row of lanes, and gives every result a register. RDNA 4 does neither. */
export function wmma({ k, a, b, d }: Named, lanes: number, repeats: boolean): MatrixProduct {
  const operand = (type: ElementType) => {
    if (repeats) return fragment(type, lanes, k, k, (lane, element) => [lane & 15, element]);
    const count = (16 * k) / lanes;
    const bits = bitsOfElement(type);
    if (count * bits < 32) throw new Unsupported();
    return fragment(type, lanes, count, k, (lane, element) => {
      const [odd, upper] = [(lane >> 4) & 1, lane >> 5];
      return [
        lane & 15,
        bits === 16 ? 8 * (upper + (element >> 2)) + 4 * odd + (element & 3) : (k / 2) * odd + count * upper + element,
      ];
    });
  };
  const layout: Layout = (lane, element) => [
    repeats ? element * (lanes / 16) + (lane >> 4) : 8 * ((lane >> 4) & 1) + 4 * (lane >> 5) + element,
    lane & 15,
  ];
  const sums = fragment(d, lanes, 256 / lanes, 16, layout, repeats ? 32 : bitsOfElement(d));
  return { m: 16, n: 16, k, batches: 1, a: operand(a), b: operand(b), c: sums, d: sums };
}

/**
 * `name` is an instruction's or an intrinsic's, and `rest` the intrinsic's further operands. `signs` are those of
 * WMMA's integers.
 */
export function matrixProduct(
  amd: Amd,
  name: string,
  [a, other, c]: [Value, Value, Value],
  rest: Value[],
  signs?: boolean[],
): Value {
  const { b, family, target } = amd;
  const [, kind, scaled, result, m, k, first, second = first] = NAME.exec(name.replaceAll('.', '_')) ?? [];
  if (!kind || name.includes('tied') || family === 'gfx1250') throw new Unsupported();
  const option = (at: number) => (rest[at] ? b.immediate(rest[at]) : 0);
  const mixed = first === 'f8f6f4';
  if (kind === 'mfma' && !mixed && rest.some((_, at) => option(at) !== 0))
    throw new Unsupported(`${name} with cbsz, abid or blgp`);
  const typeOf = (spelled: string, side: number) => {
    if (mixed) return MIXED[option(side)]!;
    if (spelled === 'fp8' || spelled === 'bf8') return fp8Format(amd, spelled);
    return spelled.replace('xf32', 'tf32').replace(/^iu?/, signs?.[side] === false ? 'u' : 's') as ElementType;
  };
  const named = { m: Number(m), k: Number(k), a: typeOf(first!, 0), b: typeOf(second!, 1), d: typeOf(result!, 2) };
  if (mixed) named.d = 'f32';
  // The compiler takes two scales of 0 to ask for the instruction that has none.
  const scales =
    scaled && rest.length > 5 && !(b.known(rest[3]![0]) === 0 && b.known(rest[5]![0]) === 0)
      ? [...rest[3]!, ...rest[5]!]
      : [];
  const key = JSON.stringify([kind, named, c.length, family, target.waveSize]);
  if (!products.has(key))
    products.set(key, kind === 'mfma' ? mfma(named, c.length) : wmma(named, target.waveSize, family === 'gfx11'));
  const product = { ...products.get(key)!, saturates: signs !== undefined && option(0) === 1 };
  if (scales.length > 0) product.scales = { bytes: [option(2), option(4)], span: 32 };
  if (a.length < product.a.words || other.length < product.b.words || c.length !== product.c.words)
    throw new Unsupported();

  // On RDNA 3 a 16-bit result takes the half of each register that `opsel` names.
  const half = product.d.bits > bitsOfElement(named.d) ? 16 * option(0) : undefined;
  const start = half === undefined ? c : c.flatMap((word) => bitsOf(b, [word], half, 16));
  const sums = b.emit(
    { kind: 'matrix', product },
    [...a.slice(0, product.a.words), ...other.slice(0, product.b.words), ...start, ...scales],
    c.length,
  );
  return half === undefined ? sums : c.flatMap((word, at) => withBits(b, [word], half, 16, [sums[at]!]));
}
