/** PTX's moves, logic and bit fields. */
import { resized } from '../../ir/bits';
import { countBits, integer, not, reversed } from '../../ir/integers';
import { Unsupported } from '../../ir/ir';
import { laneFunction, pairOf, type Scalars, signedOf, unsignedOf } from '../../ir/lanes';
import type { Handlers, Statement } from './statement';

const logic = (operator: 'and' | 'or' | 'xor') => (s: Statement) =>
  s.write(integer(s.b, operator, s.bits, s.read(1), s.read(2)));

function shift(s: Statement): void {
  const { b, bits, signed } = s;
  const width = Math.max(bits, 32);
  const operator = s.parts[0] === 'shl' ? 'shl' : signed ? 'ashr' : 'lshr';
  const shifted = integer(
    b,
    operator,
    width,
    resized(b, s.read(1), bits, width, signed),
    resized(b, s.read(2, 'u32'), 32, width),
  );
  s.write(resized(b, shifted, width, bits));
}

/** The selectors of `prmt`'s modes, by the low two bits of its last operand. */
const PERMUTE_MODES: Record<string, number[]> = {
  f4e: [0x3210, 0x4321, 0x5432, 0x6543],
  b4e: [0x5670, 0x6701, 0x7012, 0x0123],
  rc8: [0x0000, 0x1111, 0x2222, 0x3333],
  ecl: [0x3210, 0x3211, 0x3222, 0x3333],
  ecr: [0x0000, 0x1110, 0x2210, 0x3210],
  rc16: [0x1010, 0x3232, 0x1010, 0x3232],
};

function permute(low: number, high: number, selectors: number): number {
  let result = 0;
  for (let at = 0; at < 4; at++) {
    const selector = selectors >> (4 * at);
    const byte = ((selector & 4 ? high : low) >>> (8 * (selector & 3))) & 0xff;
    result |= (selector & 8 ? (byte >> 7) * 0xff : byte) << (8 * at);
  }
  return result;
}

const lookUp: Scalars = (a, b, c, table) => {
  let result = 0;
  for (let row = 0; row < 8; row++)
    if ((table >> row) & 1) result |= (row & 4 ? a : ~a) & (row & 2 ? b : ~b) & (row & 1 ? c : ~c);
  return result;
};

const lowBits = (count: number) => (count >= 32 ? -1 : ~(-1 << count));

function extract(s: Statement): void {
  const { b, bits, signed } = s;
  const narrow: Scalars = (word, start, length) => {
    const [from, taken] = [Math.min(start & 0xff, 32), length & 0xff];
    const kept = Math.min(taken, 32 - from);
    const negative = signed && taken > 0 && (word >>> Math.min(from + taken - 1, 31)) & 1;
    return ((word >>> from) & lowBits(kept)) | (negative ? ~lowBits(kept) : 0);
  };
  const wide: Scalars = (low, high, start, length) => {
    const moved = (signed ? signedOf : unsignedOf)(low, high) >> BigInt(start & 0xff);
    return pairOf(signed ? BigInt.asIntN(length & 0xff, moved) : BigInt.asUintN(length & 0xff, moved));
  };
  const operands = [s.read(1), s.word(2), s.word(3)];
  s.write(
    bits === 32
      ? b.compute(`bfe ${signed}`, 'iii>i', narrow, ...operands)
      : b.compute(`bfe ${signed}`, 'iiii>w', wide, ...operands),
  );
}

function insert(s: Statement): void {
  const { b, bits } = s;
  const [start, length] = [3, 4].map((at) => resized(b, resized(b, s.read(at, 'u32'), 32, 8), 8, bits));
  const [all, old] = [b.constant(-1, bits), s.read(2)];
  const mask = integer(b, 'shl', bits, integer(b, 'xor', bits, integer(b, 'shl', bits, all, length!), all), start!);
  const changes = integer(b, 'xor', bits, old, integer(b, 'shl', bits, s.read(1), start!));
  s.write(integer(b, 'xor', bits, old, integer(b, 'and', bits, changes, mask)));
}

const SIMD: Record<string, (a: number, b: number) => number | boolean> = {
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  avrg: (a, b) => (a + b >= 0 ? a + b + 1 : a + b) >> 1,
  absdiff: (a, b) => Math.abs(a - b),
  min: Math.min,
  max: Math.max,
  eq: (a, b) => a === b,
  ne: (a, b) => a !== b,
  lt: (a, b) => a < b,
  le: (a, b) => a <= b,
  gt: (a, b) => a > b,
  ge: (a, b) => a >= b,
};

/** The video instructions on two halves or four bytes. With `.add` the results are summed into the last operand. */
function simd(s: Statement): void {
  const [, name = '', count] = /^v(\w+)([24])$/.exec(s.parts[0]!)!;
  const operate = SIMD[name === 'set' ? s.parts[3]! : name];
  if (!operate) throw new Unsupported();
  const bits = 32 / Number(count);
  const [toSigned, leftSigned, rightSigned] = [s.types[0], ...s.types.slice(-2)].map((type) => type === 's32');
  const [least, most] = toSigned ? [-(2 ** (bits - 1)), 2 ** (bits - 1) - 1] : [0, 2 ** bits - 1];
  const [sums, clamps] = [s.parts.at(-1) === 'add', s.has('sat')];
  const part = (word: number, at: number, signed = false) =>
    signed ? (word << (32 - bits - at)) >> (32 - bits) : (word >>> at) & lowBits(bits);
  const apply: Scalars = (x, y, start) => {
    let result = sums ? start : 0;
    for (let at = 0; at < 32; at += bits) {
      const exact = Number(operate(part(x, at, leftSigned), part(y, at, rightSigned)));
      result += sums ? exact : ((clamps ? Math.max(least, Math.min(exact, most)) : exact) & lowBits(bits)) << at;
    }
    return result;
  };
  s.write(s.b.compute(s.parts.join('.'), 'iii>i', apply, ...s.sources()));
}

export const BITS: Handlers = {
  mov: (s) => (s.among('v2', 'v4') ? s.writeVector(s.vector(1)) : s.write(s.read(1))),
  and: logic('and'),
  or: logic('or'),
  xor: logic('xor'),
  not: (s) => s.write(integer(s.b, 'xor', s.bits, s.read(1), s.b.constant(-1, s.bits))),
  cnot: (s) =>
    s.write(
      [
        not(
          s.b,
          s.read(1).reduce((a, c) => integer(s.b, 'or', 32, [a], [c])[0]!),
        ),
      ],
      'b32',
    ),
  lop3: (s) => s.write(s.b.compute('lop3', 'iiii>i', lookUp, ...s.sources())),
  shl: shift,
  shr: shift,
  shf: (s) => {
    const [left, wraps] = [s.has('l'), s.has('wrap')];
    const apply: Scalars = (low, high, amount) => {
      const by = wraps ? amount & 31 : Math.min(amount, 32);
      const down = left ? 32 - by : by;
      return down === 0 ? low : down === 32 ? high : (low >>> down) | (high << (32 - down));
    };
    s.write(s.b.compute(`shf ${left} ${wraps}`, 'iiu>i', apply, ...s.sources()));
  },
  prmt: (s) => {
    const mode = PERMUTE_MODES[s.parts[2] ?? ''];
    const apply: Scalars = mode ? (low, high, by) => permute(low, high, mode[by & 3]!) : permute;
    s.write(s.b.apply(laneFunction(`prmt ${s.parts[2]}`, 'iii', 'i', apply, true), ...s.sources()));
  },
  popc: (s) => s.write(countBits(s.b, 'ones', s.bits, s.read(1)), 'u32'),
  clz: (s) => s.write(countBits(s.b, 'leadingZeros', s.bits, s.read(1)), 'u32'),
  brev: (s) => s.write(reversed(s.b, s.bits, s.read(1))),
  bfind: (s) => {
    const { b, bits } = s;
    const size = s.signed
      ? integer(b, 'xor', bits, s.read(1), integer(b, 'ashr', bits, s.read(1), b.constant(bits - 1, bits)))
      : s.read(1);
    const apply: Scalars = (zeros, width, fromTop) => (zeros === width ? -1 : fromTop ? zeros : width - 1 - zeros);
    s.write(
      b.compute(
        'bfind',
        'iii>i',
        apply,
        countBits(b, 'leadingZeros', bits, size),
        b.word(bits),
        b.word(Number(s.has('shiftamt'))),
      ),
      'u32',
    );
  },
  bfe: extract,
  bfi: insert,
  bmsk: (s) => {
    const wraps = s.has('wrap');
    const apply: Scalars = (start, length) =>
      wraps ? lowBits(length & 31) << start : start >= 32 ? 0 : lowBits(length) << start;
    s.write(s.b.compute(`bmsk ${wraps}`, 'uu>i', apply, ...s.sources()));
  },
  szext: (s) => {
    const [wraps, signed] = [s.has('wrap'), s.signed];
    const apply: Scalars = (word, given) => {
      const length = wraps ? given & 31 : Math.min(given, 32);
      return length === 0 ? 0 : signed ? (word << (32 - length)) >> (32 - length) : word & lowBits(length);
    };
    s.write(s.b.compute(`szext ${wraps} ${signed}`, 'iu>i', apply, ...s.sources()));
  },
  ...Object.fromEntries(
    ['add', 'sub', 'avrg', 'absdiff', 'min', 'max', 'set'].flatMap((name) =>
      [2, 4].map((count) => [`v${name}${count}`, simd]),
    ),
  ),
};
