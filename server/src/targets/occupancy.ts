/** How many blocks of a kernel fit on one multiprocessor, and what keeps more from fitting. */
import type { Limit, Occupancy } from '../protocol/compile';
import type { Target } from './architectures';

export interface Demand {
  /** A thread's; on AMD, vector and accumulation registers together, as the compiler allots them. */
  registers: number;
  /** Static and dynamic. */
  sharedBytes: number;
  threads: number;
  scalarRegisters?: number | undefined;
  /** When the kernel was built for another wave size than the target's usual one. */
  waveSize?: number | undefined;
}

const KB = 1024;
/** Both vendors split a multiprocessor's waves and registers among four schedulers. */
const SCHEDULERS = 4;

/** By compute capability: warps, blocks and KB of shared memory of one SM. */
const SM = new Map<number, [warps: number, blocks: number, sharedKb: number]>([
  [70, [64, 32, 96]],
  [75, [32, 16, 64]],
  [80, [64, 32, 164]],
  [86, [48, 16, 100]],
  [87, [48, 16, 164]],
  [89, [48, 24, 100]],
  [90, [64, 32, 228]],
  [100, [64, 32, 228]],
  [110, [48, 24, 228]],
  [120, [48, 24, 100]],
]);

const roundUp = (value: number, unit: number) => Math.ceil(value / unit) * unit;

function tightest(limits: [Limit, number][]): { fit: number; limitedBy: Limit[] } {
  const fit = Math.min(...limits.map(([, count]) => count));
  return { fit, limitedBy: limits.filter(([, count]) => count === fit).map(([limit]) => limit) };
}

function cudaOccupancy(target: Target, { registers, sharedBytes, threads }: Demand): Occupancy | undefined {
  const [maxWaves, maxBlocks, sharedKb] = SM.get(target.version) ?? [];
  if (!maxWaves || !maxBlocks || !sharedKb) return undefined;
  const warps = Math.ceil(threads / 32);
  const perScheduler = Math.floor((16 * KB) / roundUp(registers * 32, 256));
  // From sm_80 on, the driver keeps 1 KB of each block's shared memory.
  const shared = target.version >= 80 ? roundUp(sharedBytes + KB, 128) : roundUp(sharedBytes, 256);
  const { fit, limitedBy } = tightest([
    ['registers', Math.floor((perScheduler * SCHEDULERS) / warps)],
    ['shared memory', Math.floor((sharedKb * KB) / shared)],
    ['block size', threads > target.maxThreads ? 0 : Math.min(maxBlocks, Math.floor(maxWaves / warps))],
  ]);
  const waves = fit * warps;
  return { blocks: fit, waves, maxWaves, limitedBy: waves === maxWaves ? [] : limitedBy, threads };
}

/** Of one SIMD at the usual wave size: its waves, a lane's vector registers, and the unit in which those are given out. */
function simdOf(target: Target): [waves: number, registers: number, unit: number] {
  if (target.family === 'gfx9') return target.version === 908 ? [10, 256, 4] : [8, 512, 8];
  return target.family === 'gfx11' || target.family === 'gfx12' ? [16, 1536, 24] : [16, 1024, 16];
}

function amdOccupancy(target: Target, demand: Demand): Occupancy {
  const { registers, sharedBytes, threads, scalarRegisters = 0, waveSize = target.waveSize } = demand;
  const [maxWaves, file, unit] = simdOf(target);
  const scale = target.waveSize / waveSize;
  const blockWaves = Math.ceil(threads / waveSize);
  // RDNA pairs two compute units, with their LDS and their 16 barriers each, into one processor.
  const units = target.family === 'gfx9' || target.family === 'gfx1250' ? 1 : 2;
  const wavesOf = (blocks: number) => Math.ceil((blocks * blockWaves) / SCHEDULERS);
  const slots = Math.floor((maxWaves * SCHEDULERS) / blockWaves);
  const bySize = Math.min(slots, blockWaves > 1 ? 16 * units : Infinity);
  const byShared = sharedBytes > target.sharedLimit ? 0 : Math.floor((target.sharedLimit * units) / sharedBytes);
  const byScalar =
    target.family !== 'gfx9'
      ? Infinity
      : scalarRegisters > 100
        ? 7
        : scalarRegisters > 88
          ? 8
          : scalarRegisters > 80
            ? 9
            : 10;
  const { fit, limitedBy } = tightest([
    ['registers', Math.floor((file * scale) / roundUp(Math.max(registers, 1), unit * scale))],
    ['scalar registers', byScalar],
    ['shared memory', wavesOf(byShared)],
    ['block size', wavesOf(bySize)],
  ]);
  const blocks = Math.min(bySize, byShared, Math.floor((fit * SCHEDULERS) / blockWaves));
  return { blocks, waves: fit, maxWaves, limitedBy: fit === maxWaves ? [] : limitedBy, threads };
}

/** Undefined for Metal, whose limits Apple does not publish. */
export function occupancyOf(target: Target, demand: Demand): Occupancy | undefined {
  if (target.dialect === 'metal') return undefined;
  return target.dialect === 'cuda' ? cudaOccupancy(target, demand) : amdOccupancy(target, demand);
}
