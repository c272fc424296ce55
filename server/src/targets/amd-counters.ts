/** AMD's wait counters: what raises each, in which order it drops, and how a wait encodes it. */
import type { AmdFamily } from './architectures';

export type Counter =
  | 'vmcnt'
  | 'vscnt'
  | 'lgkmcnt'
  | 'expcnt'
  | 'loadcnt'
  | 'storecnt'
  | 'dscnt'
  | 'kmcnt'
  | 'samplecnt'
  | 'bvhcnt'
  | 'asynccnt'
  | 'tensorcnt'
  | 'xcnt';

export type Counts = Partial<Record<Counter, number>>;

export interface CounterUse {
  counter: Counter;
  /** The class within which the operation retires in order; undefined when only a count of 0 covers it. */
  order: string | undefined;
}

export type MemoryKind =
  | 'vector-load'
  | 'vector-store'
  | 'lds'
  | 'scalar'
  | 'flat-load'
  | 'flat-store'
  | 'direct-to-lds'
  | 'async-load'
  | 'async-store'
  | 'tensor-load'
  | 'tensor-store'
  | 'sample'
  | 'ray-query';

type Uses = Partial<Record<MemoryKind, CounterUse[]>>;

const on = (counter: Counter, order?: string): CounterUse => ({ counter, order });

// Loads and stores share one queue, and either half of a flat access may overtake its neighbours.
const GFX9: Uses = {
  'vector-load': [on('vmcnt', 'vector')],
  'vector-store': [on('vmcnt', 'vector')],
  'direct-to-lds': [on('vmcnt', 'vector')],
  sample: [on('vmcnt', 'vector')],
  lds: [on('lgkmcnt', 'lds')],
  scalar: [on('lgkmcnt')],
  'flat-load': [on('vmcnt'), on('lgkmcnt')],
  'flat-store': [on('vmcnt'), on('lgkmcnt')],
};

const GFX11: Uses = {
  'vector-load': [on('vmcnt', 'load')],
  'vector-store': [on('vscnt', 'store')],
  sample: [on('vmcnt', 'load')],
  'ray-query': [on('vmcnt', 'load')],
  lds: [on('lgkmcnt', 'lds')],
  scalar: [on('lgkmcnt')],
  'flat-load': [on('vmcnt', 'load'), on('lgkmcnt', 'lds')],
  'flat-store': [on('vscnt', 'store'), on('lgkmcnt', 'lds')],
};

const SPLIT: Uses = {
  'vector-load': [on('loadcnt', 'load')],
  'vector-store': [on('storecnt', 'store')],
  lds: [on('dscnt', 'lds')],
  scalar: [on('kmcnt')],
  'flat-load': [on('loadcnt', 'load'), on('dscnt', 'lds')],
  'flat-store': [on('storecnt', 'store'), on('dscnt', 'lds')],
};

const USES: Record<AmdFamily, Uses> = {
  gfx9: GFX9,
  gfx10: { ...GFX11, 'direct-to-lds': [on('vmcnt', 'load')] },
  gfx11: GFX11,
  gfx12: { ...SPLIT, sample: [on('samplecnt', 'sample')], 'ray-query': [on('bvhcnt', 'ray')] },
  gfx1250: {
    ...SPLIT,
    'direct-to-lds': [on('asynccnt', 'load')],
    'async-load': [on('asynccnt', 'load')],
    'async-store': [on('asynccnt', 'store')],
    'tensor-load': [on('tensorcnt', 'load')],
    'tensor-store': [on('tensorcnt', 'store')],
  },
};

/** The counters that an operation raises; none when the family has no such operation. */
export function usesOf(kind: MemoryKind, family: AmdFamily): CounterUse[] {
  return USES[family][kind] ?? [];
}

const SPLIT_CAPACITIES: Counts = { loadcnt: 63, storecnt: 63, dscnt: 63, kmcnt: 31 };

const CAPACITIES: Record<AmdFamily, Counts> = {
  gfx9: { vmcnt: 63, expcnt: 7, lgkmcnt: 15 },
  gfx10: { vmcnt: 63, expcnt: 7, lgkmcnt: 63, vscnt: 63 },
  gfx11: { vmcnt: 63, expcnt: 7, lgkmcnt: 63, vscnt: 63 },
  gfx12: { ...SPLIT_CAPACITIES, samplecnt: 63, bvhcnt: 7, expcnt: 7 },
  gfx1250: { ...SPLIT_CAPACITIES, asynccnt: 63, tensorcnt: 63, xcnt: 63 },
};

export function countersOf(family: AmdFamily): Counter[] {
  return Object.keys(CAPACITIES[family]) as Counter[];
}

/** The most operations that a counter holds, which as a wait's count means "do not wait". 0 if the family lacks it. */
export function counterCapacity(family: AmdFamily, counter: Counter): number {
  return CAPACITIES[family][counter] ?? 0;
}

/** gfx12 replaced `s_waitcnt` with one instruction a counter. */
export function hasSplitCounters(family: AmdFamily): boolean {
  return family === 'gfx12' || family === 'gfx1250';
}

/** Decodes the operand of `s_waitcnt` or of its builtin, leaving out the fields that say "do not wait". */
export function decodeWaitImmediate(family: AmdFamily, immediate: number): Counts {
  // gfx12 keeps the instruction, ignores its operand and waits for everything.
  if (hasSplitCounters(family)) return Object.fromEntries(countersOf(family).map((counter) => [counter, 0]));
  const field = (shift: number, bits: number) => (immediate >> shift) & ((1 << bits) - 1);
  const fields: [Counter, number][] =
    family === 'gfx11'
      ? [
          ['vmcnt', field(10, 6)],
          ['expcnt', field(0, 3)],
          ['lgkmcnt', field(4, 6)],
        ]
      : [
          ['vmcnt', field(0, 4) | (field(14, 2) << 4)],
          ['expcnt', field(4, 3)],
          ['lgkmcnt', field(8, family === 'gfx9' ? 4 : 6)],
        ];
  return Object.fromEntries(fields.filter(([counter, count]) => count < counterCapacity(family, counter)));
}

/** The instruction that waits for one counter to drop to `count`. */
export function spellWait(family: AmdFamily, counter: Counter, count: number): string {
  if (hasSplitCounters(family)) return `s_wait_${counter} ${count}`;
  return counter === 'vscnt' ? `s_waitcnt_vscnt null, ${count}` : `s_waitcnt ${counter}(${count})`;
}
