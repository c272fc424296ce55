/** Carries the wait counters along every path of a graph. */
import { countersOf, type CounterUse, type Counts } from '../targets/amd-counters';
import type { AmdFamily } from '../targets/architectures';
import { Counters, type Claim } from '../trace/ledger/counters';
import { controlOf, type Block, type Graph } from './graph';
import { isScalar, overlap, type Halves, type Step } from './steps';

export interface Code {
  family: AmdFamily;
  steps: readonly Step[];
  graph: Graph;
}

/** An operation of other lanes raises its counter, and stands for no step. */
export type Wave = Counters<Step | undefined>;
export type Claims = readonly Claim<Step | undefined>[];

export interface Touch {
  how: 'reads' | 'overwrites';
  registers: Halves;
}

export function waveWith(family: AmdFamily, claims: Claims): Wave {
  return new Counters(
    family,
    claims.map((claim) => ({ ...claim })),
  );
}

/** Whether a step does anything for the lane in view. */
export function isActive(step: Step, block: Block): boolean {
  return !block.masked || step.syntax.mnemonic.startsWith('s_');
}

/** What a step waits for, if it does. A called function begins by draining the counters. */
export function countsOf(step: Step, family: AmdFamily): Counts | undefined {
  if (controlOf(step) === 'call') return Object.fromEntries(countersOf(family).map((counter) => [counter, 0]));
  if (step.effect.type !== 'wait') return undefined;
  return Object.fromEntries(Object.entries(step.effect.counts).map(([counter, count]) => [counter, count ?? 0]));
}

/** Loads of one in-order kind land in order, except that gfx12 may write vector loads' data in any order. */
function landsAfter({ effect: later }: Step, { effect: load }: Step, use: CounterUse, family: AmdFamily): boolean {
  if (later.type !== 'memory' || load.type !== 'memory') return false;
  if (later.kind === 'lds') return load.kind === 'lds';
  // The half of a flat load that goes to memory is a vector load.
  const kind = load.kind === 'flat-load' && use.counter === 'vmcnt' ? 'vector-load' : load.kind;
  return later.kind === kind && (kind === 'vector-load' || kind === 'sample') && !family.startsWith('gfx12');
}

/** How a step touches the destination of a load that is in flight. */
export function touchOf(step: Step, block: Block, claim: Claims[number], family: AmdFamily): Touch | undefined {
  const load = claim.operation;
  const pending = load?.destination;
  if (!pending || (!isActive(step, block) && !isScalar(pending))) return undefined;
  for (const read of step.reads) {
    const registers = overlap(read, pending);
    if (registers) return { how: 'reads', registers };
  }
  for (const write of step.writes) {
    const registers = overlap(write, pending);
    if (registers) return { how: 'overwrites', registers };
  }
  const registers = step.destination && overlap(step.destination, pending);
  return registers && !landsAfter(step, load, claim.use, family) ? { how: 'overwrites', registers } : undefined;
}

/** Keeps, for each operation, the state in which a wait is least likely to cover it. Returns whether `into` changed. */
function join(into: Map<string, Claim<Step | undefined>>, claims: Claims): boolean {
  let changed = false;
  for (const claim of claims) {
    if (!claim.operation) continue;
    const key = claim.use.counter + claim.operation.index;
    if ((into.get(key)?.younger ?? Infinity) <= claim.younger) continue;
    into.set(key, claim);
    changed = true;
  }
  return changed;
}

/**
 * Calls `visit` with what may be in flight before each step, until nothing more can be; so more than once a step.
 * `rewritten` gives other counts to some waits.
 */
export function flow(
  { family, steps, graph }: Code,
  visit: (step: Step, block: Block, claims: Claims) => void,
  rewritten?: ReadonlyMap<Step, Counts>,
): void {
  const entries = new Map(graph.map((block) => [block, new Map<string, Claim<Step | undefined>>()]));
  const stale = new Set(graph);
  for (const block of stale) {
    stale.delete(block);
    const wave = waveWith(family, [...entries.get(block)!.values()]);
    for (let at = block.start; at < block.end; at++) {
      const step = steps[at]!;
      if (wave.claims.length) visit(step, block, wave.claims);
      if (step.effect.type === 'memory') wave.issue(isActive(step, block) ? step : undefined, step.effect.uses);
      else if (wave.claims.length) {
        const counts = rewritten?.get(step) ?? countsOf(step, family);
        if (counts) wave.wait(counts);
      }
    }
    for (const next of block.next) if (join(entries.get(next)!, wave.claims)) stale.add(next);
  }
}
