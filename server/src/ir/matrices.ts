/** Matrix products whose operands are spread over a wave's registers. */
import { wordsFor } from './builder';
import type { FloatFormat } from './formats';

export type ElementType = FloatFormat | 's32' | 's8' | 'u8' | 's4' | 'u4';

/** Where each element that a lane holds stands in its matrix. */
export interface Fragment {
  type: ElementType;
  /** From one element to the next. */
  bits: number;
  /** Elements a lane. */
  count: number;
  words: number;
  /** By `element * lanes + lane`: `row * columns + column`. B is held transposed, so K is the columns of A and B. */
  places: Int32Array;
}

export interface MatrixProduct {
  m: number;
  n: number;
  k: number;
  /** Independent products, stacked as further rows. */
  batches: number;
  a: Fragment;
  b: Fragment;
  c: Fragment;
  d: Fragment;
  negates?: boolean;
  /** An integer result is kept within its type. */
  saturates?: boolean;
  /** After C come a word for A and one for B. This byte of a lane's is the exponent that scales its K, of this many. */
  scales?: { bytes: readonly [number, number]; span: number };
}

export type Layout = (lane: number, element: number) => readonly [row: number, column: number];

export function bitsOfElement(type: ElementType): number {
  const [, exponent, mantissa] = /^e(\d)m(\d)/.exec(type) ?? [];
  return exponent ? 1 + Number(exponent) + Number(mantissa) : Number(/\d+/.exec(type)![0]);
}

export function fragment(
  type: ElementType,
  lanes: number,
  count: number,
  columns: number,
  layout: Layout,
  bits = bitsOfElement(type),
): Fragment {
  const places = new Int32Array(count * lanes).map((_, at) => {
    const [row, column] = layout(at % lanes, Math.floor(at / lanes));
    return row * columns + column;
  });
  return { type, bits, count, words: wordsFor(count * bits), places };
}
