/** What is in flight: issued, committed and retired, for each thread. */
import type { AmdFamily } from '../../targets/architectures';
import type { Async, WaitEvent } from '../events';
import type { Mechanism, Shortfall } from '../hazards';
import type { Block, Mask } from '../values/masks';
import { Counters } from '../../machine/ledger/counters';

export interface Phase {
  slot: number;
  phase: number;
}

export interface Flight {
  readonly operation: Async;
  readonly issuedAt: number;
  /** By thread: 0 if it did not issue this, -1 while in flight, else the time of the wait that retired it. */
  readonly retiredAt: Int32Array;
  /** By thread: the number of the group that it was committed to, from 1. */
  group?: Int32Array;
  outstanding: number;
  /** By thread: the mbarrier phase that completes it. One statement may copy for several mbarriers. */
  gates?: (Phase | undefined)[];
  /** Of a Metal copy: something read its destination. */
  read?: boolean;
}

interface Passed {
  event: WaitEvent;
  time: number;
}

export const GROUPED: readonly Mechanism[] = ['cp.async', 'bulk', 'wgmma'];

export class Flights {
  readonly all = new Map<Async, Flight>();
  /** What each wait retired, and what it left in flight for its first thread. */
  readonly retirements = new Map<WaitEvent, { retired: Set<Async>; left: number }>();
  /** Those that some thread has not retired, and those of them that go in groups. */
  private readonly open = new Set<Flight>();
  private pending: Flight[] = [];
  private readonly commits = new Map<Mechanism, Int32Array>();
  private readonly commitsAt = new Map<WaitEvent, Int32Array>();
  private readonly counters: Counters<Flight>[] = [];
  private readonly waits: Passed[] = [];

  constructor(
    private readonly block: Block,
    private readonly family: AmdFamily = 'gfx9',
  ) {}

  issue(operation: Async, mask: Mask, time: number): Flight {
    let flight = this.all.get(operation);
    if (!flight) {
      flight = { operation, issuedAt: time, retiredAt: new Int32Array(this.block.size), outstanding: 0 };
      this.all.set(operation, flight);
    }
    if (!flight.outstanding && GROUPED.includes(operation.mechanism)) this.pending.push(flight);
    for (const thread of mask.threads) flight.retiredAt[thread] = -1;
    flight.outstanding += mask.count;
    this.open.add(flight);
    for (const wave of operation.uses ? this.block.wavesOf(mask) : []) {
      for (const old of this.countersOf(wave).issue(flight, operation.uses ?? [])) this.retireWave(old, wave, time);
    }
    return flight;
  }

  commit(mechanism: Mechanism, mask: Mask): void {
    const commits = this.commitsOf(mechanism);
    for (const thread of mask.threads) commits[thread]!++;
    for (const flight of this.pendingOf(mechanism)) {
      const group = (flight.group ??= new Int32Array(this.block.size));
      for (const thread of mask.threads) if (flight.retiredAt[thread]) group[thread] ||= commits[thread]!;
    }
  }

  wait(event: WaitEvent, mask: Mask, time: number): void {
    if (this.waits.at(-1)?.event !== event) this.waits.push({ event, time });
    const entry = this.retirements.get(event) ?? { retired: new Set(), left: -1 };
    this.retirements.set(event, entry);
    const left = event.counts
      ? this.waitCounters(event, mask, time, entry.retired)
      : this.waitGroups(event, mask, time, entry.retired);
    entry.left = Math.max(entry.left, left);
  }

  private waitCounters({ counts = {} }: WaitEvent, mask: Mask, time: number, retired: Set<Async>): number {
    let left = 0;
    for (const wave of this.block.wavesOf(mask)) {
      const counters = this.countersOf(wave);
      for (const flight of counters.wait(counts))
        if (this.retireWave(flight, wave, time)) retired.add(flight.operation);
      left = Math.max(left, counters.claims.filter(({ use }) => use.counter in counts).length);
    }
    return left;
  }

  private waitGroups(event: WaitEvent, mask: Mask, time: number, retired: Set<Async>): number {
    const { mechanism, count = 0, events } = event;
    const commits = this.commitsOf(mechanism);
    this.commitsAt.set(event, commits.slice());
    const left = new Set<number>();
    for (const flight of events ? events.flatMap((one) => this.all.get(one) ?? []) : this.pendingOf(mechanism)) {
      for (const thread of mask.threads) {
        const group = flight.group?.[thread] ?? 0;
        if (!events && (!group || commits[thread]! - group < count)) {
          if (group && flight.retiredAt[thread] === -1) left.add(commits[thread]! - group);
        } else if (this.retire(flight, thread, time)) retired.add(flight.operation);
      }
    }
    this.pending = this.pending.filter((flight) => flight.outstanding);
    return events ? this.open.size : left.size;
  }

  /** A fence makes the compiler wait for what it issued itself, and with that for all that is older. */
  drainTracked(mask: Mask, time: number): void {
    for (const wave of this.counters.length ? this.block.wavesOf(mask) : []) {
      const counters = this.countersOf(wave);
      const tracked = counters.claims.filter((claim) => claim.operation.operation.tracked);
      const counts = Object.fromEntries(tracked.map(({ use }) => [use.counter, 0]));
      for (const flight of counters.wait(counts)) this.retireWave(flight, wave, time);
    }
  }

  retireEverything(time: number): void {
    for (const flight of this.open) for (const thread of this.block.all.threads) this.retire(flight, thread, time);
    this.counters.length = this.pending.length = 0;
  }

  pendingOf(mechanism: Mechanism): Flight[] {
    return this.pending.filter((flight) => flight.operation.mechanism === mechanism);
  }

  /** Why `thread`'s part of a flight is still in the air, and whether the compiler's own accesses might cover it. */
  shortfall(flight: Flight, thread: number): Shortfall & { fillers?: boolean } {
    const { mechanism, plain = 0 } = flight.operation;
    const since = this.waits.filter(({ event, time }) => time > flight.issuedAt && event.mask.has(thread));
    const base = { neverCommitted: false, neverRetired: false };
    const claim = this.counters[this.block.waveOf(thread)]?.claims.find(({ operation }) => operation === flight);
    const counter = claim?.use.counter;
    const own = since.findLast(({ event }) =>
      counter ? counter in (event.counts ?? {}) : event.mechanism === mechanism,
    );
    if (!own)
      return { ...base, counter, cause: since.length ? 'other-kind' : 'no-wait', wait: since.at(-1)?.event.site };
    const wait = own.event.site;
    if (claim && counter) {
      const count = own.event.counts?.[counter];
      if (claim.use.order === undefined) return { ...base, cause: 'unordered', wait, counter, count, needed: 0 };
      const younger = [...this.all.values()].filter(
        (other) =>
          other.issuedAt > flight.issuedAt &&
          other.issuedAt < own.time &&
          other.retiredAt[thread] &&
          other.operation.uses?.some((use) => use.counter === counter && use.order === claim.use.order),
      );
      const fillers = younger.length + (own.event.plain ?? 0) - plain >= (count ?? 0);
      return { ...base, cause: 'loose', wait, counter, count, needed: younger.length, fillers };
    }
    if (!GROUPED.includes(mechanism)) return { ...base, cause: 'loose', wait };
    const group = flight.group?.[thread] ?? 0;
    const commits = this.commitsAt.get(own.event)?.[thread] ?? 0;
    if (!group || group > commits) return { ...base, cause: 'uncommitted', wait, count: own.event.count };
    return { ...base, cause: 'loose', wait, count: own.event.count, needed: commits - group };
  }

  /** The largest count that would cover an operation on all its counters now. */
  youngerThan(flight: Flight, wave: number): number {
    const claims = this.counters[wave]?.claims.filter(({ operation }) => operation === flight) ?? [];
    return claims.length ? Math.min(...claims.map(({ younger }) => younger)) : 0;
  }

  private retire(flight: Flight, thread: number, time: number): boolean {
    if (flight.retiredAt[thread] !== -1) return false;
    flight.retiredAt[thread] = time;
    if (!--flight.outstanding) this.open.delete(flight);
    return true;
  }

  private retireWave(flight: Flight, wave: number, time: number): boolean {
    const before = flight.outstanding;
    const { waveSize } = this.block;
    for (let thread = wave * waveSize; thread < (wave + 1) * waveSize; thread++) this.retire(flight, thread, time);
    return flight.outstanding < before;
  }

  private commitsOf(mechanism: Mechanism): Int32Array {
    let commits = this.commits.get(mechanism);
    if (!commits) this.commits.set(mechanism, (commits = new Int32Array(this.block.size)));
    return commits;
  }

  private countersOf(wave: number): Counters<Flight> {
    return (this.counters[wave] ??= new Counters(this.family));
  }
}
