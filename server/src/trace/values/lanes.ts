/** Integers that differ from thread to thread. */
import { compute, type Integer, type IntegerOperator, type Width, wrap } from '../../source/integers';

/** Shared by all the lanes of one block shape: the work done on them, and how many more results may be remembered. */
export interface Pool {
  work: number;
  room: number;
}

/** One integer for the block, or one a thread. */
export type Num = Integer | Lanes;

let ids = 0;

export class Lanes {
  readonly id = ++ids;
  /** Results of operations on these lanes. A loop computes the same addresses on every pass. */
  memo: Map<number, Num | undefined> | undefined;

  /** A thread whose value is unknown has NaN. The bounds are NaN then, and also when a value needs a bigint. */
  private constructor(
    readonly values: readonly Integer[],
    readonly min: number,
    readonly max: number,
    readonly pool: Pool,
  ) {}

  /** Collapses to one integer when all threads agree, and to undefined when none is known. */
  static of(values: readonly Integer[], pool: Pool): Num | undefined {
    pool.work += values.length;
    let min = Infinity;
    let max = -Infinity;
    for (let thread = 0; thread < values.length; thread++) {
      const value = values[thread]!;
      if (typeof value !== 'number' || Number.isNaN(value)) {
        if (!values.every((other) => Object.is(other, value))) return new Lanes(values, NaN, NaN, pool);
        return typeof value === 'number' ? undefined : value;
      }
      if (value < min) min = value;
      if (value > max) max = value;
    }
    return min === max ? min : new Lanes(values, min, max, pool);
  }
}

export function laneOf(num: Num | undefined, thread: number): Integer {
  return typeof num === 'object' ? num.values[thread]! : (num ?? NaN);
}

function fits(num: Num, { bits, signed }: Width): boolean {
  if (typeof num === 'bigint') return false;
  const min = typeof num === 'number' ? num : num.min;
  const max = typeof num === 'number' ? num : num.max;
  const limit = 2 ** Math.min(signed ? bits - 1 : bits, 52);
  return max < limit && min >= (signed ? -limit : 0);
}

function remember(lanes: Lanes, key: number, make: () => Integer[]): Num | undefined {
  const known = lanes.memo?.get(key);
  if (known !== undefined) return known;
  const result = Lanes.of(make(), lanes.pool);
  if (Number.isSafeInteger(key) && lanes.pool.room > 0) {
    lanes.pool.room -= lanes.values.length;
    (lanes.memo ??= new Map()).set(key, result);
  }
  return result;
}

export function convertNum(num: Num, width: Width): Num | undefined {
  if (typeof num !== 'object') return wrap(num, width);
  if (fits(num, width)) return num;
  const key = (width.bits * 2 + Number(width.signed)) * KEYS + KEYS - 1;
  return remember(num, key, () => num.values.map((value) => (Number.isNaN(value) ? NaN : wrap(value, width))));
}

const OPERATORS: IntegerOperator[] = [
  '+',
  '-',
  '*',
  '/',
  '%',
  '<<',
  '>>',
  '&',
  '|',
  '^',
  '<',
  '>',
  '<=',
  '>=',
  '==',
  '!=',
];
const OPERATOR_KEYS = new Map(OPERATORS.map((operator, index) => [operator, index]));
const KEYS = 256;

export function computeNum(operator: IntegerOperator, left: Num, right: Num, width: Width): Num | undefined {
  const lanes = typeof left === 'object' ? left : typeof right === 'object' ? right : undefined;
  if (!lanes) return compute(operator, left as Integer, right as Integer, width);
  const other = lanes === left ? right : left;
  const identity = operator === '+' ? 0 : operator === '*' ? 1 : undefined;
  if (other === identity && fits(lanes, width)) return lanes;
  const side = typeof other === 'object' ? 0 : lanes === left ? 1 : 2;
  const shape = (side * 4 + (width.bits > 32 ? 2 : 0) + Number(width.signed)) * 16 + OPERATOR_KEYS.get(operator)!;
  const key = (typeof other === 'object' ? other.id : Number(other)) * KEYS + shape;
  return remember(
    lanes,
    key,
    () => exactly(operator, left, right, width, lanes) ?? slowly(operator, left, right, width, lanes),
  );
}

function slowly(operator: IntegerOperator, left: Num, right: Num, width: Width, lanes: Lanes): Integer[] {
  return lanes.values.map((_, thread) => {
    const a = laneOf(left, thread);
    const b = laneOf(right, thread);
    return Number.isNaN(a) || Number.isNaN(b) ? NaN : (compute(operator, a, b, width) ?? NaN);
  });
}

const SMALL: Width = { bits: 31, signed: false };

/** The commonest operations, on values whose bounds show that nothing wraps. */
function exactly(operator: IntegerOperator, left: Num, right: Num, width: Width, lanes: Lanes): number[] | undefined {
  if (!fits(left, SMALL) || !fits(right, SMALL)) return undefined;
  const highest = (num: Num): number => (typeof num === 'object' ? num.max : Number(num));
  const a = lanes.values as readonly number[];
  const other = lanes === left ? right : left;
  if (operator === '+' && fits(highest(left) + highest(right), width)) {
    if (typeof other === 'number') return a.map((value) => value + other);
    const b = (other as Lanes).values as readonly number[];
    return a.map((value, thread) => value + b[thread]!);
  }
  if (typeof other !== 'number') return undefined;
  if (operator === '*' && fits(lanes.max * other, width)) return a.map((value) => value * other);
  if (operator === '&') return a.map((value) => value & other);
  if (lanes !== left) return undefined;
  if (operator === '<') return a.map((value) => (value < other ? 1 : 0));
  if (operator === '/' && other > 0) return a.map((value) => (value / other) | 0);
  if (operator === '%' && other > 0) return a.map((value) => value % other);
  return operator === '>>' && other < 32 ? a.map((value) => value >> other) : undefined;
}
