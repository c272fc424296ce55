/** What the intrinsics have in common: their signature, and the events that several of them emit. */
import { type Argument, UNKNOWN_TYPE } from '../../program/types';
import type { Expression, Span } from '../../source/syntax';
import type { Async, BarrierEvent } from '../events';
import { plus } from '../interpret/conversions';
import type { Machine } from '../interpret/machine';
import { type AccessDetail, touch } from '../interpret/memory';
import type { Num } from '../values/lanes';
import { Mark } from '../values/taint';
import { type Operand, type Place, place, type Value } from '../values/values';

export interface Invocation {
  args: readonly Operand[];
  at: Span;
  node: Expression & { kind: 'call' };
  /** The function's name, or the label that it is bound to. */
  name: string;
  explicit: () => Argument[];
}

/** Undefined leaves the call to the ordinary rules. */
export type Intrinsic = (m: Machine, call: Invocation) => Operand | undefined;

/** By name, or by a pattern over names. */
export type Intrinsics = [string | RegExp, Intrinsic][];

export function valuesOf(m: Machine, { args, at }: Invocation): Value[] {
  return args.map((argument) => m.read(argument, at));
}

/** The number that all running threads agree on. */
export function numberOf(m: Machine, value: Value | undefined): number | undefined {
  const agreed = value?.kind === 'int' ? m.mask.uniform(value.num) : undefined;
  return agreed === undefined ? undefined : Number(agreed);
}

/** The memory that a pointer, or an integer made from one, addresses. */
export function addressed(value: Value | undefined, displacement: Num | undefined): Place | undefined {
  if (value?.kind === 'pointer')
    return place(UNKNOWN_TYPE, value.storage, plus(value.offset, displacement), value.taint);
  if ((value?.kind !== 'int' && value?.kind !== 'unknown') || !value.origin) return undefined;
  const offset = value.kind === 'int' ? plus(plus(value.num, -value.origin.base), displacement) : undefined;
  return place(UNKNOWN_TYPE, value.origin, offset, value.taint);
}

export function isSharedPlace(where: Place | undefined): where is Place {
  return where?.storage.space === 'shared';
}

export function issue(m: Machine, at: Span, operation: Omit<Async, 'site'>): Async {
  const issued = { ...operation, site: m.site(at), plain: m.registers.plainAccesses, branch: m.branch };
  m.emit({ kind: 'issue', site: issued.site, mask: m.mask, operation: issued });
  return issued;
}

/** An access of shared memory by an instruction. Where it is not known, a copy leaves the kernel partly checked. */
export function accessShared(
  m: Machine,
  where: Place | undefined,
  writes: boolean,
  at: Span,
  detail: AccessDetail,
): void {
  const known = isSharedPlace(where) && m.mask.knows(where.offset) && !(where.taint.marks & Mark.LOOKUP);
  if (!known && detail.operation?.copy && m.mode === 'kernel')
    m.reasons.add(`the shared address of a \`${detail.operation.name}\` is not known`);
  if (isSharedPlace(where)) touch(m, where, writes, at, detail);
  else if (writes) for (const storage of m.shared) m.emit({ kind: 'scatter', site: m.site(at), mask: m.mask, storage });
}

export function barrier(m: Machine, at: Span, detail: Partial<BarrierEvent>): void {
  m.emit({ kind: 'barrier', site: m.site(at), mask: m.mask, scope: 'block', shared: true, device: true, ...detail });
}

export function fence(m: Machine, at: Span, of: 'memory' | 'proxy' | 'schedule'): void {
  m.emit({ kind: 'fence', site: m.site(at), mask: m.mask, of });
}

/** A contiguous range that a group of threads moves together, in equal shares. */
export function accessRange(
  m: Machine,
  start: Place,
  bytes: number,
  rank: Num,
  threads: number,
  writes: boolean,
  at: Span,
  detail: AccessDetail,
): void {
  const { mask, block } = m;
  const unit = bytes % 4 ? 1 : 4;
  const share = Math.ceil(bytes / threads / unit) * unit;
  const rankOf = (thread: number): number => Number(typeof rank === 'object' ? rank.values[thread] : rank);
  const offset = plus(
    start.offset,
    block.lanes((thread) => rankOf(thread) * share),
  );
  for (const [size, part] of mask.groupBy((thread) => Math.min(share, bytes - rankOf(thread) * share))) {
    m.mask = part;
    if (size > 0) accessShared(m, { ...start, offset }, writes, at, { ...detail, bytes: size, spread: true });
  }
  m.mask = mask;
}

/** Rows of a tile that each wave moves as one. Each lane is given a row, or an equal part of one. */
export function accessTile(
  m: Machine,
  start: Place,
  rows: number,
  rowBytes: number,
  pitch: Num,
  writes: boolean,
  at: Span,
  detail: AccessDetail,
): void {
  const { mask, block } = m;
  let parts = 1;
  while (parts * 2 * rows <= block.waveSize && rowBytes % (parts * 8) === 0) parts *= 2;
  const bytes = rowBytes / parts;
  for (let first = 0; first < rows * parts; first += block.waveSize) {
    const { offsets, lanes } = block.tile(first, rows, parts, bytes, pitch);
    m.mask = mask.split(lanes)[0];
    accessShared(m, { ...start, offset: plus(start.offset, offsets) }, writes, at, {
      ...detail,
      bytes,
      collective: true,
      spread: true,
    });
  }
  m.mask = mask;
}
