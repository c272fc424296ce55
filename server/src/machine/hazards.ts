/** What the machine finds, as plain data. The rules word it. */
import type { Site, Triple } from '../ir/ir';

export interface Thread {
  block: Triple;
  /** Counted through the block. With `wholeWave`, the first of the wave. */
  thread: number;
  wholeWave?: boolean;
}

export type MemoryKind = 'shared' | 'local' | 'device' | 'constant';

/** Bytes of a variable or a buffer. `offset` may lie outside it. */
export interface Where {
  memory: MemoryKind;
  name: string;
  offset: number;
  bytes: number;
  size: number;
}

/** What keeps an operation in flight: AMD's counters, a group of NVIDIA's, or an mbarrier. */
export type Mechanism = 'counter' | 'plain' | 'copy' | 'bulk' | 'warpgroup' | 'mbarrier';

/** An asynchronous operation, as far as it had come. */
export interface Progress {
  mechanism: Mechanism;
  retired: boolean;
  /** The wait that retired it, or else the last that left it in flight. */
  wait: Site | undefined;
}

export interface Party extends Thread {
  site: Site;
  writes: boolean;
  atomic: boolean;
  flight: Progress | undefined;
}

export interface Stuck extends Thread {
  site: Site;
  at: 'barrier' | 'poll' | 'loop' | 'products';
}

export type Hazard = { site: Site } & (
  | { kind: 'race' | 'proxy'; earlier: Party; later: Party; where: Where }
  | { kind: 'bounds'; by: Thread; writes: boolean; where: Where | undefined; address: string }
  | { kind: 'constant'; by: Thread; where: Where }
  | { kind: 'misaligned'; by: Thread; align: number; where: Where }
  | { kind: 'unwritten'; by: Thread; where: Where; use: Site; as: 'result' | 'address' | 'condition' | 'operand' }
  | { kind: 'pending'; by: Thread; issue: Site; flight: Progress }
  /** Lanes of a wave skip a barrier; or stand at another; or are named in a mask and never come. Or waves stand at two. */
  | { kind: 'divergent'; by: Thread; how: 'skipped' | 'split' | 'absent' | 'waves'; other?: Site }
  | { kind: 'deadlock'; stuck: Stuck[]; residents: number | undefined }
  | { kind: 'mbarrier'; by: Thread; fault: 'uninitialised' | 'overrun' | 'count' }
  | { kind: 'trap'; by: Thread; assertion: string | undefined }
);

const MOST_HAZARDS = 200;

/** Keeps the first hazard of each kind at each pair of sites. */
export class Hazards {
  readonly found: Hazard[] = [];
  private readonly seen = new Set<string>();

  add(kind: Hazard['kind'], site: Site, other: Site | undefined, make: () => Hazard): void {
    const key = `${kind} ${site} ${other}`;
    if (this.seen.has(key) || (this.found.length >= MOST_HAZARDS && kind !== 'deadlock' && kind !== 'trap')) return;
    this.seen.add(key);
    this.found.push(make());
  }
}

/** Ends a launch at a fault that is among its hazards. */
export class Halt extends Error {}

/** Ends a launch that the machine cannot go on with. The message follows a line's name, as in "a.cu:3: …". */
export class Inability extends Error {
  constructor(
    message: string,
    readonly site: Site,
  ) {
    super(message);
  }
}
