/** What threads do together on every vendor's GPU: barriers, shuffles, votes, atomics and tile moves. */
import { extentOf, INT, isSized, UINT, ULONG, VOID } from '../../program/types';
import { numOf, times } from '../interpret/conversions';
import type { Machine } from '../interpret/machine';
import { load, touch } from '../interpret/memory';
import { dereference, laneValue } from '../interpret/names';
import { use } from '../interpret/pending';
import { laneOf } from '../values/lanes';
import { Mark, Taint } from '../values/taint';
import { int, unknown, type Value, varies } from '../values/values';
import {
  accessRange,
  accessShared,
  accessTile,
  addressed,
  barrier,
  fence,
  type Intrinsic,
  type Intrinsics,
  type Invocation,
  isSharedPlace,
  issue,
  numberOf,
  valuesOf,
} from './handler';

const DONE = unknown(VOID);
const FROM_MEMORY = Taint.of(Mark.RUN_TIME);

/** Lanes that exchange values have all got that far, which orders their reads before later writes. */
function exchange(m: Machine, call: Invocation): Value[] {
  const values = valuesOf(m, call);
  for (const value of values) use(m, value, call.at);
  const last = m.events.at(-1);
  const repeated = last?.kind === 'barrier' && last.scope === 'wave' && last.mask === m.mask;
  if (m.shared.length && m.target.dialect !== 'hip' && !repeated)
    barrier(m, call.at, { scope: 'wave', shared: false, device: false });
  return values;
}

/** `source` gives the lane that is read from; one outside the segment leaves a lane its own value. */
function shuffle(source: (lane: number, argument: number, width: number) => number): Intrinsic {
  return (m, call) => {
    const all = exchange(m, call);
    const [value = unknown(), by, size] = call.name.endsWith('_sync') ? all.slice(1) : all;
    if (value.kind !== 'int') return value.kind === 'pointer' ? value : unknown(value.type, varies(value));
    if (typeof value.num !== 'object') return value;
    const width = numberOf(m, size) ?? m.block.waveSize;
    const argument = by ? numOf(by) : 0;
    const num = m.block.lanes((thread) => {
      const from = source(thread % width, Number(laneOf(argument, thread)), width);
      if (Number.isNaN(from) || argument === undefined) return NaN;
      return laneOf(value.num, from >= 0 && from < width ? thread - (thread % width) + from : thread) ?? NaN;
    });
    return num === undefined ? unknown(value.type) : { ...value, num };
  };
}

/** Only in a block of one wave is a wave's result the same for all. */
const reduce: Intrinsic = (m, call) => {
  const value = exchange(m, call).at(call.name.startsWith('simd') ? 0 : -1);
  return unknown(value?.type, m.block.waves > 1 || call.name.includes('prefix'));
};

const ballot: Intrinsic = (m, call) => {
  exchange(m, call);
  return {
    ...unknown(m.target.dialect === 'cuda' ? UINT : ULONG),
    ballot: m.target.waveSize === 64 ? call.name : undefined,
  };
};

const atomic: Intrinsic = (m, call) => {
  const [address, ...rest] = valuesOf(m, call);
  if (!address) return undefined;
  for (const value of rest) use(m, value, call.at, false);
  const where = dereference(m, address, call.at);
  if (where.storage.space === 'shared') touch(m, where, !call.name.includes('load'), call.at, { atomic: true });
  return unknown(where.type, true, FROM_MEMORY);
};

/** `__wl_tile(pointer, rows, columns, pitch, writes)`, in elements. */
const tile: Intrinsic = (m, call) => {
  const [start, rows, columns, pitch, writes] = valuesOf(m, call);
  const where = addressed(start, 0);
  if (!isSharedPlace(where)) return DONE;
  const size = start?.kind === 'pointer' && isSized(start.type.to) ? extentOf(start.type.to) : 0;
  const [height, width, step] = [numberOf(m, rows), numberOf(m, columns), times(numOf(pitch), size)];
  const storing = Boolean(numberOf(m, writes));
  const taint = pitch && 'taint' in pitch ? where.taint.join(pitch.taint) : where.taint;
  if (size && height && width && step !== undefined)
    accessTile(m, { ...where, taint }, height, width * size, step, storing, call.at, {});
  else accessShared(m, { ...where, offset: undefined }, storing, call.at, {});
  return DONE;
};

/** `__wl_copy(to, bytes, rank, threads)`: a group's `cp.async` of a range. */
const groupCopy: Intrinsic = (m, call) => {
  const [to, size, rank, threads] = valuesOf(m, call);
  const where = addressed(to, 0);
  if (where && !isSharedPlace(where)) return DONE;
  const operation = issue(m, call.at, { mechanism: 'cp.async', name: 'memcpy_async', copy: 'in' });
  const [bytes, ranks, count] = [numberOf(m, size), numOf(rank), numberOf(m, threads)];
  if (where && bytes !== undefined && ranks !== undefined && count)
    accessRange(m, where, bytes, ranks, count, true, call.at, { operation });
  else accessShared(m, where && { ...where, offset: undefined }, true, call.at, { operation });
  return DONE;
};

function emitting(emit: (m: Machine, call: Invocation) => void): Intrinsic {
  return (m, call) => {
    emit(m, call);
    return unknown(INT, false, FROM_MEMORY);
  };
}

export const THREADS: Intrinsics = [
  [/^__syncthreads(?:_and|_or|_count)?$/, emitting((m, { at }) => barrier(m, at, { aligned: true }))],
  ['__syncwarp', emitting((m, { at }) => barrier(m, at, { scope: 'wave' }))],
  [
    /^__threadfence(?:_block|_system)?$|^__builtin_amdgcn_fence$|^atomic_thread_fence$/,
    emitting((m, { at }) => fence(m, at, 'memory')),
  ],
  [/^__shfl(?:_sync)?$|^simd_(?:shuffle|broadcast|broadcast_first)$/, shuffle((_, from, width) => from % width)],
  [/^__shfl_xor(?:_sync)?$|^simd_shuffle_xor$/, shuffle((lane, by) => lane ^ by)],
  [/^__shfl_down(?:_sync)?$|^simd_shuffle_down$/, shuffle((lane, by) => lane + by)],
  [/^__shfl_up(?:_sync)?$|^simd_shuffle_up$/, shuffle((lane, by) => lane - by)],
  [
    /^__reduce_\w+_sync$|^__(?:any|all)(?:_sync)?$|^simd_(?:sum|product|min|max|and|or|xor|any|all|prefix_\w+)$/,
    reduce,
  ],
  [/^__ballot(?:64|_sync)?$|^__activemask$|^__builtin_amdgcn_ballot_w64$/, ballot],
  [/^atomic(?:[A-Z]\w+|_\w+_explicit)$|^__(?:hip_)?atomic_(?:load|store|exchange|fetch|compare)|^unsafeAtomic/, atomic],
  [
    /^__ld(?:g|c[agsv]|lu)$|^__builtin_nontemporal_load$/,
    (m, call) => valuesOf(m, call).map((from) => load(m, dereference(m, from, call.at), call.at))[0],
  ],
  ['__lane_id', (m) => laneValue(m.block.lane)],
  ['__builtin_amdgcn_wavefrontsize', (m) => int(m.block.waveSize, UINT)],
  ['__wl_tile', tile],
  ['__wl_copy', groupCopy],
  [
    '__wl_count',
    (m, call) => {
      const test = numOf(valuesOf(m, call)[0]);
      return m.mask.knows(test)
        ? int(m.mask.threads.filter((thread) => laneOf(test, thread)).length)
        : unknown(INT, false);
    },
  ],
];
