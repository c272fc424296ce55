/** Conversions between scalars, and the merging of values that different threads or paths computed. */
import { extentOf, type IntType, type PointerType, type Type, ULONG, vectorOf } from '../../program/types';
import { INT64 } from '../../source/integers';
import type { Span } from '../../source/syntax';
import { computeNum, convertNum, type Num } from '../values/lanes';
import type { Mask } from '../values/masks';
import {
  type Aggregate,
  int,
  type Int,
  NULL,
  pointer,
  type Pointer,
  Storage,
  taintOf,
  unknown,
  type Value,
  varies,
} from '../values/values';
import type { Machine } from './machine';
import { use } from './pending';

export function plus(a: Num | undefined, b: Num | undefined): Num | undefined {
  if (typeof a === 'number' && typeof b === 'number') return a + b;
  return a === undefined || b === undefined ? undefined : computeNum('+', a, b, INT64);
}

export function times(a: Num | undefined, factor: number): Num | undefined {
  if (typeof a === 'number') return a * factor + 0;
  return a === undefined ? undefined : computeNum('*', a, factor, INT64);
}

export function numOf(value: Value | undefined): Num | undefined {
  return value?.kind === 'int' ? value.num : undefined;
}

export function convert(m: Machine, value: Value, type: Type, at: Span): Value {
  if (value.type === type || value.kind === 'callable' || value.kind === 'braces') return value;
  if (type.kind === 'opaque' || type.kind === 'void') return value;
  if (type.kind === 'vector') return toVector(m, value, type, at);
  if (value.kind === 'unknown') {
    if (value.ballot && type.kind === 'int' && type.bits === 32) {
      m.observe({ kind: 'lane-mask-truncated', site: m.site(at), source: value.ballot });
    }
    // Only a conversion that computes nothing lets a register stay pending.
    const free =
      value.type.kind === 'opaque' || (value.type.kind === type.kind && extentOf(value.type) === extentOf(type));
    if (value.pending && !free) use(m, value, at);
    return {
      ...value,
      type,
      pending: free ? value.pending : undefined,
      ballot: extentOf(type) === 8 ? value.ballot : undefined,
    };
  }
  if (value.kind === 'int' && type.kind === 'int') return toInt(value, type);
  if (value.kind === 'int' && type.kind === 'pointer') return toPointer(m, value, type);
  if (value.kind === 'pointer' && type.kind === 'pointer')
    return pointer(type, value.storage, value.offset, value.taint);
  if (value.kind === 'pointer' && type.kind === 'int') return addressOf(m, value, type);
  use(m, value, at);
  const literal = value.kind === 'int' && typeof value.num === 'number' ? value.num : undefined;
  return { ...unknown(type, varies(value), taintOf(value)), literal };
}

function toInt(value: Int, type: IntType): Value {
  const { taint, origin } = value;
  const cut = origin && type.bits <= 32;
  if (cut && origin.space !== 'shared' && !origin.external) return unknown(type, varies(value), taint);
  const num = convertNum(value.num, type);
  if (num === undefined) return unknown(type, true, taint);
  return type.bits === 1 ? int(num, type, taint) : int(num, type, taint, origin, cut ? 'truncated' : value.form);
}

function toPointer(m: Machine, { num, taint, origin, form }: Int, type: PointerType): Value {
  if (!origin) return num === 0 ? pointer(type, NULL, 0, taint) : unknown(type, typeof num === 'object', taint);
  if (form === 'truncated' && !type.space && m.target.dialect === 'hip') {
    // The offset now addresses global memory near zero; `external` marks it for whoever follows it.
    return pointer(type, Object.assign(new Storage('null', origin.name, type, 0), { external: true }), 0, taint);
  }
  return pointer(type, origin, plus(num, -origin.base), taint);
}

function addressOf(m: Machine, value: Pointer, type: IntType): Value {
  const { storage, offset, taint } = value;
  if (storage.space === 'null') return int(0, type);
  if (type.bits === 1) {
    if (storage.space === 'private' || storage.space === 'shared') return int(1, type);
    const given = m.sample.input(`${storage.name} != null`, 'pointer');
    return int(given.value, type, given.taint);
  }
  const num = plus(offset, storage.base);
  return num === undefined
    ? unknown(type, varies(value), taint, storage)
    : toInt(int(num, ULONG, taint, storage), type);
}

export function elementsOf(value: Value): Value[] {
  const { type } = value;
  if (type.kind !== 'vector' || (value.kind !== 'aggregate' && value.kind !== 'unknown')) return [value];
  const size = extentOf(type.of);
  const element = (index: number): Value =>
    value.kind === 'unknown' ? { ...value, type: type.of } : (value.cells.get(index * size) ?? unknown(type.of));
  return Array.from({ length: type.length }, (_, index) => element(index));
}

export function vectorFrom(
  elements: readonly Value[],
  of: Type,
  type: Type = vectorOf(of, elements.length),
): Aggregate {
  const size = extentOf(of);
  const cells = new Map<number, Value>();
  for (const [index, element] of elements.entries()) {
    if (element.kind !== 'aggregate') cells.set(index * size, element);
  }
  return { kind: 'aggregate', type, cells };
}

function toVector(m: Machine, value: Value, type: Type & { kind: 'vector' }, at: Span): Value {
  if (value.kind === 'unknown' && value.type.kind === 'opaque') return { ...value, type };
  const from = value.type;
  const sameLength = from.kind === 'vector' && from.length === type.length;
  if (value.kind === 'aggregate' && !sameLength) return reinterpret(value, type);
  const elements = sameLength ? elementsOf(value) : Array.from({ length: type.length }, () => value);
  return vectorFrom(
    elements.map((element) => convert(m, element, type.of, at)),
    type.of,
    type,
  );
}

/** The same bytes as another type. Only pending registers, and integers of one size, survive. */
export function reinterpret(value: Value, type: Type): Value {
  if (value.type === type) return value;
  if (value.kind === 'int' && type.kind === 'int') return toInt(value, type);
  if (value.kind === 'pointer' && type.kind === 'pointer') return { ...value, type };
  if (value.kind === 'unknown') return { ...value, type, literal: undefined };
  if (value.kind !== 'aggregate') return unknown(type, varies(value), taintOf(value));
  const pending = [...value.cells].filter(([, cell]) => cell.kind === 'unknown' && cell.pending);
  if (type.kind === 'record' || type.kind === 'vector') return { kind: 'aggregate', type, cells: new Map(pending) };
  return pending[0] ? reinterpret(pending[0][1], type) : unknown(type, varies(value));
}

/** `inside` for the threads of the mask, and `outside`, if there is one, for the rest. */
export function blend(m: Machine, mask: Mask, inside: Value, outside: Value | undefined): Value {
  if (inside === outside || inside.kind === 'callable') return inside;
  const taint = outside ? taintOf(inside).join(taintOf(outside)) : taintOf(inside);
  if (inside.kind === 'aggregate') {
    const others = outside?.kind === 'aggregate' ? outside.cells : undefined;
    const offsets = new Set([...inside.cells.keys(), ...(others?.keys() ?? [])]);
    const cell = (offset: number): [number, Value] => [
      offset,
      blend(m, mask, inside.cells.get(offset) ?? unknown(), others?.get(offset)),
    ];
    return { ...inside, cells: new Map([...offsets].map(cell)) };
  }
  if (
    inside.kind === 'int' ||
    (inside.kind === 'unknown' && outside?.kind === 'int' && !inside.pending && !inside.event)
  ) {
    const known = (inside.kind === 'int' ? inside : outside) as Int;
    const num = m.block.blend(mask, numOf(inside), numOf(outside));
    const origin = known.origin ?? (outside?.kind === 'int' ? outside.origin : undefined);
    return num === undefined ? unknown(known.type, true, taint) : int(num, known.type, taint, origin, known.form);
  }
  if (inside.kind === 'pointer') {
    const other = outside?.kind === 'pointer' && outside.storage.space !== 'null' ? outside : undefined;
    if (other && inside.storage.space === 'null') return other;
    const flat = other?.storage.space === 'shared' && inside.storage.space === 'shared';
    if (other && other.storage !== inside.storage && !flat)
      return pointer(inside.type, inside.storage, undefined, taint);
    const offset = other && plus(other.offset, other.storage.base - inside.storage.base);
    return pointer(inside.type, inside.storage, m.block.blend(mask, inside.offset, offset), taint);
  }
  if (inside.kind !== 'unknown') return inside;
  const old = outside?.kind === 'unknown' ? outside : undefined;
  return { ...inside, varies: true, literal: undefined, pending: inside.pending ?? old?.pending };
}

/** What is known of a value that is one of two. */
export function either(a: Value, b: Value | undefined, mayVary: boolean): Value {
  if (a === b || a.kind === 'callable' || (a.kind === 'unknown' && (a.pending || a.event))) return a;
  if (a.kind === 'int' && b?.kind === 'int' && a.num === b.num) return a;
  if (a.kind === 'pointer' && b?.kind === 'pointer' && a.storage === b.storage) {
    return a.offset === b.offset ? a : pointer(a.type, a.storage, undefined, a.taint);
  }
  if (a.kind === 'aggregate' && b?.kind === 'aggregate') {
    return {
      ...a,
      cells: new Map([...a.cells].map(([offset, cell]) => [offset, either(cell, b.cells.get(offset), mayVary)])),
    };
  }
  const origin = [a, b].map((one) =>
    one?.kind === 'pointer' ? one.storage : one?.kind === 'int' ? one.origin : undefined,
  );
  return unknown(
    a.type,
    mayVary || varies(a) || !b || varies(b),
    taintOf(a),
    origin.find((one) => one?.space === 'shared'),
  );
}
