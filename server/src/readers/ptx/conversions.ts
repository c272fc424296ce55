/** PTX's conversions, of numbers and of addresses. */
import { APERTURES, inBlock, RANK_SHIFT } from '../../ir/addresses';
import { joined, resized, split, withBits } from '../../ir/bits';
import { convertFloat, float, fromInteger, toInteger } from '../../ir/floats';
import { widthOf } from '../../ir/formats';
import { clamped, compare, integer } from '../../ir/integers';
import { Unsupported, type Value } from '../../ir/ir';
import { formatOf, optionsOf, roundingOf } from './arithmetic';
import type { Handlers, Statement } from './statement';
import { bitsOfType } from './syntax';

const WHOLE_ROUNDINGS = { nearest: 'rint', zero: 'trunc', down: 'floor', up: 'ceil', away: 'round' } as const;

function convert(s: Statement, x: Value, from: string, to: string): Value {
  const { b } = s;
  const [source, target, fromBits, toBits] = [formatOf(from), formatOf(to), bitsOfType(from), bitsOfType(to)];
  const [options, whole] = [optionsOf(s), roundingOf(s, 'i')];
  if (from.startsWith('ue') || to.startsWith('ue') || s.has('rs')) throw new Unsupported();
  if (!source && target) return fromInteger(b, x, fromBits, from[0] === 's', target, options);
  if (!source)
    return s.has('sat')
      ? clamped(b, x, fromBits, from[0] === 's', toBits, to[0] === 's')
      : resized(b, x, fromBits, toBits, from[0] === 's');
  if (!target) {
    const given = options.flushes ? float(b, 'same', source, [x], { flushes: true }) : x;
    const nan = source === 'f64' || toBits === 64 ? 1n << BigInt(toBits - 1) : 0n;
    return toInteger(b, given, source, toBits, to[0] === 's', whole ?? 'zero', nan);
  }
  if (whole) return float(b, WHOLE_ROUNDINGS[whole], source, [x], options);
  const result = convertFloat(b, x, source, target, options);
  return target === 'tf32' ? integer(b, 'shl', 32, result, [b.word(32 - widthOf(target))]) : result;
}

/** Two integers, each kept within a narrow type, below what the last operand held. */
function pack(s: Statement): void {
  const { b } = s;
  const type = s.types[0]!;
  const bits = bitsOfType(type);
  const pieces = [2, 1].map((at) => clamped(b, s.read(at, 's32'), 32, true, bits, type[0] === 's'));
  const rest = s.operands.length > 3 ? integer(b, 'shl', 32, s.read(3, 'b32'), [b.word(2 * bits)]) : [b.word(0)];
  s.write(withBits(b, rest, 0, 2 * bits, joined(b, pieces, bits)), 'b32');
}

const windowOf = (s: Statement) => (s.spaces[0] === 'shared' || s.spaces[0] === 'local' ? s.spaces[0] : undefined);

export const CONVERSIONS: Handlers = {
  cvt: (s) => {
    if (s.has('pack')) return pack(s);
    const [to, from] = s.types.map((type) => type.replace(/x2$/, '')) as [string, string];
    // Of two sources, the first goes to the upper half.
    const sources = s.type.endsWith('x2') ? split(s.b, s.read(1), bitsOfType(from), 2) : s.sources().reverse();
    s.write(
      joined(
        s.b,
        sources.map((x) => convert(s, x, from, to)),
        bitsOfType(to),
      ),
      s.types[0],
    );
  },
  cvta: (s) => {
    const [space, address] = [windowOf(s), s.read(1, 'b64')];
    s.write(!space ? address : s.has('to') ? [address[0]!, s.b.word(0)] : s.b.inSpace(space, address[0]!), 'b64');
  },
  isspacep: (s) => {
    const { b } = s;
    const [space, [low, high]] = [windowOf(s), s.read(1, 'b64')];
    if (!space)
      return s.write(
        [s.spaces[0] === 'global' ? compare(b, 'uge', 32, [high!], [b.word(APERTURES.globals)]) : b.word(0)],
        'pred',
      );
    const inside = [compare(b, 'eq', 32, [high!], [b.word(APERTURES[space])])];
    if (space === 'local' || s.has('shared::cluster')) return s.write(inside, 'pred');
    const isOwn = (address: number, rank: number) =>
      address >>> RANK_SHIFT === 0 || address >>> RANK_SHIFT === rank + 1;
    s.write(integer(b, 'and', 1, inside, b.compute('own block', 'ii>i', isOwn, low!, b.special('rank'))), 'pred');
  },
  mapa: (s) => {
    const [low, high] = s.read(1, 'b64');
    s.write([...s.b.compute('mapa', 'ii>i', inBlock, low!, s.word(2)), high!], 'b64');
  },
  getctarank: (s) => {
    const rankOf = (address: number, own: number) => (address >>> RANK_SHIFT || own + 1) - 1;
    s.write(s.b.compute('getctarank', 'ii>i', rankOf, s.word(1), s.b.special('rank')), 'u32');
  },
};
