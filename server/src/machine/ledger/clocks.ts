/** Happens-before, as vector clocks. Each wave, mbarrier and warpgroup of a cluster has a slot. */
import type { Ordering, Site, Triple } from '../../ir/ir';
import type { Mechanism, Thread } from '../hazards';

/** Two numbers a slot: the latest time that is known, and the latest that has also passed a proxy fence. */
type Times = readonly number[];

export interface Clock {
  cluster: number;
  near: Times;
  /** Of the other clusters. */
  far: ReadonlyMap<number, Times>;
}

/** When an access is over. */
export interface Stamp {
  slot: number;
  time: number;
  /** Either will do: a copy may be awaited both in its group and on an mbarrier. */
  or?: Stamp;
}

/** An asynchronous operation. Its time is infinite until it is retired. */
export class Flight implements Stamp {
  time = Infinity;
  or?: Stamp;
  /** The wait that retired it, or else the last that left it in flight. */
  wait: Site | undefined;
  /** Writes its data, which is put off for as long as the waits allow. */
  pendingWrite: (() => void) | undefined;

  constructor(
    readonly mechanism: Mechanism,
    readonly site: Site,
    public slot: number,
  ) {}

  /** A warpgroup's product has its time from the start, and is over for the waves that know that time. */
  isOverFor(issuer: Actor): boolean {
    return this.mechanism === 'warpgroup' ? issuer.knows(issuer.cluster, this) : this.time !== Infinity;
  }

  land(): void {
    this.pendingWrite?.();
    this.pendingWrite = undefined;
  }

  retire(time: number, wait: Site | undefined): void {
    this.land();
    if (this.time === Infinity) [this.time, this.wait] = [time, wait];
  }
}

/** What has been released to a flag: to any thread, and to those of one cluster. */
export interface Release {
  wide: Clock | undefined;
  narrow: Clock | undefined;
}

const NOBODY: Clock['far'] = new Map();

function later(a: Times, b: Times | undefined): Times {
  if (!b || a === b) return a;
  const times: number[] = [];
  for (let at = 0; at < a.length || at < b.length; at++) {
    times.push(Math.max(at < a.length ? a[at]! : 0, at < b.length ? b[at]! : 0));
  }
  return times;
}

/** All that either knows, as `a`'s cluster sees it. */
export function join(a: Clock | undefined, b: Clock): Clock {
  if (!a || a === b) return b;
  const { cluster } = a;
  if (b.cluster === cluster && (b.far === a.far || b.far.size === 0 || a.far.size === 0)) {
    return { cluster, near: later(a.near, b.near), far: a.far.size > 0 ? a.far : b.far };
  }
  const far = new Map(a.far);
  for (const [other, times] of [...b.far, [b.cluster, b.near] as const]) far.set(other, later(times, far.get(other)));
  const near = later(a.near, far.get(cluster));
  far.delete(cluster);
  return { cluster, near, far };
}

/** The clock that knows this one time. */
export function clockAt(cluster: number, slot: number, time: number): Clock {
  const near: number[] = [];
  while (near.length < 2 * slot) near.push(0);
  near.push(time, 0);
  return { cluster, near, far: NOBODY };
}

/** A wave, as the ledger knows it. */
export class Actor {
  now: Stamp;
  /** Its own slot says up to when its lanes are ordered among themselves. */
  clock: Clock;
  /** By `32 * lane + lane`: when the two last met, if the wave's other lanes did not. */
  private meetings: Float64Array | undefined;
  lastMeeting = 0;
  /** What its last release fences let a later relaxed write publish. */
  private fenced: Release = { wide: undefined, narrow: undefined };
  /** What its relaxed reads have seen, which its next acquire fence makes known. */
  private readonly seen = { wide: new Set<Clock>(), narrow: new Set<Clock>() };

  constructor(
    readonly cluster: number,
    readonly slot: number,
    readonly block: Triple,
    private readonly firstThread: number,
    /** Its lanes run in step, so that they never race with each other. */
    readonly lockstep: boolean,
  ) {
    this.now = { slot, time: 1 };
    this.clock = clockAt(cluster, slot, 0);
  }

  thread(lane: number | undefined): Thread {
    const { block, firstThread } = this;
    return lane === undefined ? { block, thread: firstThread, wholeWave: true } : { block, thread: firstThread + lane };
  }

  knows(cluster: number, { slot, time, or }: Stamp, plane = 0): boolean {
    const times = cluster === this.cluster ? this.clock.near : this.clock.far.get(cluster);
    if (times === undefined) return false;
    return (
      (2 * slot < times.length && times[2 * slot + plane]! >= time) ||
      (or !== undefined && this.knows(cluster, or, plane))
    );
  }

  /** All that it has done and knows. */
  release(): Clock {
    const { slot, time } = this.now;
    const near = [...this.clock.near];
    near[2 * slot] = time;
    this.now = { slot, time: time + 1 };
    return { cluster: this.cluster, near, far: this.clock.far };
  }

  acquire(clock: Clock): void {
    this.clock = join(this.clock, clock);
  }

  /** `masks` has, for each lane that came, the lanes that it waited for. */
  meet(masks: ReadonlyMap<number, number>): void {
    const { time } = this.now;
    this.release();
    this.lastMeeting = time;
    this.meetings ??= new Float64Array(32 * 32);
    for (const [lane, mask] of masks) {
      for (let other = 0; other < 32; other++) if ((mask >>> other) & 1) this.meetings[32 * lane + other] = time;
    }
  }

  haveMet(lane: number, other: number, since: number): boolean {
    return lane === other || (this.meetings !== undefined && this.meetings[32 * lane + other]! >= since);
  }

  /** Makes what came before visible to the copy engine and to `wgmma`. */
  fenceProxy(): void {
    const { near } = this.release();
    const fenced = this.clock.near.map((time, at) => (at % 2 ? near[at - 1]! : time));
    this.clock = { ...this.clock, near: fenced };
  }

  fence({ scope, acquires, releases }: Ordering): void {
    if (scope === 'wave') return;
    for (const seen of acquires ? [this.seen.narrow, ...(scope === 'device' ? [this.seen.wide] : [])] : []) {
      for (const clock of seen) this.acquire(clock);
      seen.clear();
    }
    if (!releases) return;
    const narrow = this.release();
    this.fenced = { narrow, wide: scope === 'device' ? narrow : this.fenced.wide };
  }

  /** What an atomic write of this order would publish. */
  offer({ scope, releases }: Ordering): Release | undefined {
    const own = releases ? this.release() : undefined;
    const narrow = own ?? this.fenced.narrow;
    return narrow && { narrow, wide: scope === 'device' ? (own ?? this.fenced.wide) : undefined };
  }

  /** An atomic read has met a flag. */
  observe({ wide, narrow }: Release, { scope, acquires }: Ordering): void {
    const learn = (clock: Clock, seen: Set<Clock>) => (acquires ? this.acquire(clock) : seen.add(clock));
    if (narrow?.cluster === this.cluster) learn(narrow, this.seen.narrow);
    if (wide && scope === 'device') learn(wide, this.seen.wide);
  }
}

/** An update of a flag passes on what was released to it before. */
export function passedOn(before: Release | undefined, offer: Release): Release {
  const { wide, narrow } = offer;
  return {
    wide: wide ? join(before?.wide, wide) : before?.wide,
    narrow: narrow && before?.narrow?.cluster === narrow.cluster ? join(before.narrow, narrow) : narrow,
  };
}
