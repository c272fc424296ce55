/** The state of barriers and mbarriers. */
import type { Site } from '../../ir/ir';
import { type Clock, clockAt, join } from './clocks';

/** One use of a barrier, from its first arrival to its release. */
export interface Passage {
  waves: number;
  /** How many must come; 0 for all that have not ended. */
  needed: number;
  threads: number;
  votes: number;
  site: Site;
  clock: Clock | undefined;
  open: boolean;
}

export class Barrier {
  private current: Passage | undefined;

  arrive(clock: Clock, needed: number, site: Site, live: number): Passage {
    const passage = (this.current ??= { waves: 0, needed, threads: 0, votes: 0, site, clock: undefined, open: false });
    passage.waves++;
    passage.clock = join(passage.clock, clock);
    this.settle(live);
    return passage;
  }

  /** A wave that ends is no longer waited for. */
  settle(live: number): void {
    if (!this.current || this.current.waves < (this.current.needed || live)) return;
    this.current.open = true;
    this.current = undefined;
  }
}

export class Mbarrier {
  /** How many phases are over. */
  phase = 0;
  /** What a thread learns that sees the last of them. */
  completed: Clock | undefined;
  /** Copies that will count on it, oldest first. Each lands only when somebody needs it to. */
  readonly due: (() => void)[] = [];
  private pending: number;
  private bytes = 0;
  private gathered: Clock | undefined;

  constructor(
    private expected: number,
    private readonly cluster: number,
    readonly slot: number,
  ) {
    this.pending = expected;
  }

  /** Lands copies until the phase is over, or none is left. */
  hasten(): void {
    const { phase } = this;
    while (this.phase === phase && this.due.length > 0) this.due.shift()!();
  }

  /** Expects more bytes, or with a negative count, has got them. */
  transact(bytes: number): void {
    this.bytes += bytes;
    this.settle();
  }

  expectArrivals(count: number): void {
    this.pending += count;
  }

  /** Returns the phase that it counted in; undefined if that expected fewer. */
  arrive(count: number, bytes: number, clock: Clock | undefined, drops = false): number | undefined {
    if (this.pending < count) this.hasten();
    const { phase } = this;
    if (this.pending < count) return undefined;
    if (clock) this.gathered = join(this.gathered, clock);
    if (drops) this.expected -= count;
    this.pending -= count;
    this.transact(bytes);
    return phase;
  }

  private settle(): void {
    if (this.pending > 0 || this.bytes !== 0) return;
    this.completed = join(this.gathered, clockAt(this.cluster, this.slot, ++this.phase));
    this.pending = this.expected;
  }
}
