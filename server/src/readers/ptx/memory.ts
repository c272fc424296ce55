/** PTX's loads, stores, atomics and fences. */
import { joined, split } from '../../ir/bits';
import { floatUpdate } from '../../ir/floats';
import { compareAndSwap, integerUpdate, isIntegerOperator } from '../../ir/integers';
import { type Ordering, Unsupported } from '../../ir/ir';
import type { LaneFunction } from '../../ir/lanes';
import { formatOf } from './arithmetic';
import type { Handlers, Statement } from './statement';
import { bitsOfType } from './syntax';

/** A volatile access is a relaxed one. */
function orderingOf(s: Statement): Ordering {
  const order = s.among('acquire', 'release', 'acq_rel');
  return {
    scope: s.scope,
    acquires: order !== undefined && order !== 'release',
    releases: order !== undefined && order !== 'acquire',
  };
}

function optionsOf(s: Statement, bytes: number) {
  const strong = s.among('volatile', 'relaxed', 'acquire', 'release') && s.spaces[0] !== 'local';
  // A parameter is as aligned as its own type, whatever reads it.
  return { align: s.spaces[0] === 'param' ? 1 : bytes, ...(strong && { ordering: orderingOf(s) }) };
}

const OPERATORS: Record<string, string> = { inc: 'increment', dec: 'decrement', exch: 'exchange' };

/** What the statement's operator does to an element of this type. */
export function updateOf(s: Statement, type: string): LaneFunction {
  const name = s.among('add', 'min', 'max', 'and', 'or', 'xor', 'inc', 'dec', 'exch', 'cas') ?? '';
  const [format, bits] = [formatOf(type), bitsOfType(type)];
  if (name === 'cas') return compareAndSwap(bits);
  if (format && (name === 'add' || name === 'min' || name === 'max'))
    return floatUpdate(name === 'add' ? name : `f${name}`, format, type.endsWith('x2') ? 2 : 1);
  const operator = name === 'min' || name === 'max' ? (type[0] === 's' ? 's' : 'u') + name : (OPERATORS[name] ?? name);
  if (!isIntegerOperator(operator)) throw new Unsupported();
  return integerUpdate(operator, bits);
}

/** A vector is updated element by element. */
function atomic(s: Statement, at: number): void {
  const { b, bits } = s;
  const { words, offset = 0 } = s.address(at);
  const count = s.items(at + 1).length;
  const swap = s.has('cas') ? s.read(at + 2) : [];
  const old = split(b, s.vector(at + 1), bits, count).map((operand, element) =>
    b.atomic({ words, offset: offset + (element * bits) / 8 }, bits / 8, updateOf(s, s.type), [...operand, ...swap], {
      ordering: orderingOf(s),
    }),
  );
  if (at > 0) s.writeVector(joined(b, old, bits));
}

/** `st.async` writes to another block, and counts its bytes on an mbarrier there. */
function signal(s: Statement, bytes: number): void {
  const { b } = s;
  b.emit({ kind: 'mbarrier', action: 'deliver' }, [...s.pointer(2), b.word(0), b.word(-bytes)]);
}

function load(s: Statement): void {
  const bytes = (s.items(0).length * s.bits) / 8;
  s.writeVector(s.b.load(s.address(1), bytes, optionsOf(s, bytes)));
}

export const MEMORY: Handlers = {
  ld: load,
  ldu: load,
  st: (s) => {
    const bytes = (s.items(1).length * s.bits) / 8;
    if (s.has('bulk')) throw new Unsupported();
    s.b.store(s.address(0), bytes, s.vector(1), optionsOf(s, bytes));
    if (s.has('async')) signal(s, bytes);
  },
  atom: (s) => atomic(s, 1),
  red: (s) => {
    atomic(s, 0);
    if (s.has('async')) signal(s, s.bits / 8);
  },
  membar: (s) => s.has('proxy') || s.b.emit({ kind: 'fence', scope: s.scope, acquires: true, releases: true }),
  fence: (s) => {
    if (s.has('proxy')) return s.parts[2]!.startsWith('async') && s.b.emit({ kind: 'proxyFence' });
    s.b.emit({ kind: 'fence', scope: s.scope, acquires: !s.has('release'), releases: !s.has('acquire') });
  },
};
