import { counterCapacity, type Counter, type CounterUse } from '../../targets/amd-counters';
import type { AmdFamily } from '../../targets/architectures';

/** One operation's claim on one counter. */
export interface Claim<T> {
  readonly operation: T;
  readonly use: CounterUse;
  /** How many operations of its ordered class were issued after it. */
  younger: number;
}

/**
 * The wait counters of one AMD wave, for source, compiled code and assembly alike.
 * `cnt(N)` covers an ordered operation when N or more of its class were issued after it; only 0 covers any other.
 */
export class Counters<T> {
  constructor(
    private readonly family: AmdFamily,
    public claims: Claim<T>[] = [],
  ) {}

  /**
   * Returns what the issue retires: the hardware stalls rather than overflow a counter. An operation that the compiler
   * may merge or move cannot be relied on, so it is not `counted` as younger than the others.
   */
  issue(operation: T, uses: readonly CounterUse[], counted = true): T[] {
    for (const use of uses) {
      if (use.order === undefined || !counted) continue;
      for (const claim of this.claims) {
        if (claim.use.counter === use.counter && claim.use.order === use.order) claim.younger++;
      }
    }
    const retired = this.retire((claim) => claim.younger >= counterCapacity(this.family, claim.use.counter));
    for (const use of uses) this.claims.push({ operation, use, younger: 0 });
    return retired;
  }

  /** Returns the operations whose last claim this wait covers. */
  wait(counts: Partial<Record<Counter, number>>): T[] {
    return this.retire((claim) => claim.younger >= (counts[claim.use.counter] ?? Infinity));
  }

  private retire(covered: (claim: Claim<T>) => boolean): T[] {
    if (!this.claims.some(covered)) return [];
    const done = new Set(this.claims.filter(covered).map((claim) => claim.operation));
    this.claims = this.claims.filter((claim) => !covered(claim));
    for (const claim of this.claims) done.delete(claim.operation);
    return [...done];
  }
}
