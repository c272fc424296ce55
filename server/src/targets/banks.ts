/** How shared memory's banks serve one wave's access. */
import type { Target } from './architectures';

const WORD = 4;

/** One instruction of one wave. A trace's `LanePattern` is one. */
export interface WaveAccess {
  writes: boolean;
  /** Bytes a lane. */
  bytes: number;
  /** A byte offset for each lane; -1 for a lane that takes no part. */
  offsets: readonly number[];
}

export interface BankConflict {
  /** The most distinct words that one bank must serve in one phase: 1 when there is no conflict. */
  degree: number;
  /** The passes that the access takes, and those that it would take with no conflict. */
  passes: number;
  fewestPasses: number;
  /** The busiest bank, and a lane for each word that it serves. */
  bank: number;
  lanes: number[];
  /** How many banks serve this instruction. */
  banks: number;
}

/** Only lanes of one phase can conflict. */
interface Schedule {
  banks: number;
  phaseOf(lane: number): number;
}

/** AMD's 16-byte reads pair runs of four lanes crosswise: the phase of each run of a half-wave. */
const CROSSED_RUNS = [0, 1, 2, 3, 1, 0, 3, 2];
const CROSSED_RUNS_64_BANKS = [0, 1, 1, 0, 1, 0, 0, 1];

function scheduleOf(target: Target, { writes, offsets }: WaveAccess, bytes: number): Schedule {
  const inRuns = (banks: number, lanes: number): Schedule => ({ banks, phaseOf: (lane) => Math.floor(lane / lanes) });
  const lanes = (32 * WORD) / Math.max(bytes, WORD);
  if (target.dialect === 'cuda') {
    const paired = (bit: number) => offsets.every((at, lane) => at < 0 || [at, -1].includes(offsets[lane ^ bit] ?? -1));
    return inRuns(32, !writes && bytes > WORD && (paired(1) || paired(2)) ? 2 * lanes : lanes);
  }
  if (target.family === 'gfx9' && !writes && bytes > WORD) {
    // gfx950 brings its second 32 banks to bear on 8- and 16-byte reads only.
    if (bytes === 8) return inRuns(target.banks, target.banks / 2);
    const runs = target.banks === 64 ? CROSSED_RUNS_64_BANKS : CROSSED_RUNS;
    return { banks: target.banks, phaseOf: (lane) => 4 * (lane >> 5) + (runs[(lane & 31) >> 2] ?? 0) };
  }
  return target.family === 'gfx9' ? inRuns(32, lanes) : inRuns(target.banks, (lanes * target.banks) / 32);
}

/** The width of the instructions that move a value: a `float3` goes as three words, a 32-byte struct as two halves. */
function instructionBytes(bytes: number): number {
  return Math.min(bytes & -bytes, 16) || 1;
}

export function bankConflict(target: Target, access: WaveAccess): BankConflict {
  const bytes = instructionBytes(access.bytes);
  const schedule = scheduleOf(target, access, bytes);
  const { banks } = schedule;
  // By phase and bank, the first lane to ask for each word. Lanes that share a word are served together.
  const requests = new Map<number, Map<number, number>>();
  access.offsets.forEach((offset, lane) => {
    if (offset < 0) return;
    for (let word = Math.floor(offset / WORD); word * WORD < offset + bytes; word++) {
      const key = schedule.phaseOf(lane) * banks + (word % banks);
      const words = requests.get(key) ?? new Map<number, number>();
      if (!words.has(word)) requests.set(key, words.set(word, lane));
    }
  });
  const passesByPhase = new Map<number, number>();
  let worst = { bank: 0, lanes: [] as number[] };
  for (const [key, words] of requests) {
    const phase = Math.floor(key / banks);
    passesByPhase.set(phase, Math.max(passesByPhase.get(phase) ?? 0, words.size));
    if (words.size > worst.lanes.length) worst = { bank: key % banks, lanes: [...words.values()] };
  }
  const passes = [...passesByPhase.values()].reduce((sum, count) => sum + count, 0);
  return { degree: Math.max(worst.lanes.length, 1), passes, fewestPasses: passesByPhase.size, banks, ...worst };
}

/**
 * The fewest elements to add to each row so that `access` has the lowest degree, and none of the array's `others`
 * gets worse or loses its alignment. Undefined when no padding helps.
 */
export function suggestPadding(
  target: Target,
  access: WaveAccess,
  row: { bytes: number; elementBytes: number },
  others: readonly WaveAccess[] = [],
): { elements: number; degree: number } | undefined {
  const degreeWith = (one: WaveAccess, padding: number) => {
    const offsets = one.offsets.map((at) => (at < 0 ? at : at + Math.floor(at / row.bytes) * padding));
    return bankConflict(target, { ...one, offsets }).degree;
  };
  const alignment = Math.max(...[access, ...others].map(({ bytes }) => instructionBytes(bytes)));
  let best: { elements: number; degree: number } | undefined;
  let degree = degreeWith(access, 0);
  for (let elements = 1; degree > 1 && elements * row.elementBytes < target.banks * WORD; elements++) {
    const padding = elements * row.elementBytes;
    if (padding % alignment !== 0) continue;
    const padded = degreeWith(access, padding);
    if (padded >= degree || others.some((other) => degreeWith(other, padding) > degreeWith(other, 0))) continue;
    degree = padded;
    best = { elements, degree };
  }
  return best;
}
