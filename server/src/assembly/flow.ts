/** Carries the wait counters along every path of a graph. */
import { type CounterUse, type Counts } from '../targets/amd-counters';
import type { AmdFamily } from '../targets/architectures';
import { Counters, type Claim } from '../machine/ledger/counters';
import { type Block, type Graph } from './graph';
import { isScalar, overlap, type Halves } from './registers';
import type { Step } from './steps';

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
    claims.map(({ operation, use, younger }) => ({ operation, use, younger })),
  );
}

/** Whether a step does anything for the lane in view. */
export function isActive(step: Step, block: Block): boolean {
  return !block.masked || step.text.trimStart().startsWith('s_');
}

/** Loads of one in-order kind land in order, except that gfx12 may write vector loads' data in any order. */
function landsAfter({ memory: later }: Step, { memory: load }: Step, use: CounterUse, family: AmdFamily): boolean {
  if (!later || !load) return false;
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
  if (!step.mentions.some((named) => overlap(named, pending))) return undefined;
  for (const read of step.operands.reads) {
    const registers = overlap(read, pending);
    if (registers) return { how: 'reads', registers };
  }
  for (const write of step.operands.writes) {
    const registers = overlap(write, pending);
    if (registers) return { how: 'overwrites', registers };
  }
  const registers = step.destination && overlap(step.destination, pending);
  return registers && !landsAfter(step, load, claim.use, family) ? { how: 'overwrites', registers } : undefined;
}

/** Whether a step names any pending register at all. */
function mayTouch(step: Step, claims: Claims): boolean {
  for (let at = 0; at < claims.length; at++) {
    const pending = claims[at]!.operation?.destination;
    if (!pending) continue;
    const { mentions } = step;
    for (let one = 0; one < mentions.length; one++) {
      if (mentions[one]![0] <= pending[1] && pending[0] <= mentions[one]![1]) return true;
    }
  }
  return false;
}

/** A load may be waited for so that it is over by one of these, though no register needs it. */
export function isFence(step: Step): boolean {
  const { memory, control } = step;
  if (memory)
    return memory.access === 'atomic' || Boolean(memory.lds) || (memory.kind === 'scalar' && memory.access === 'none');
  return !step.computes && (step.effect.type === 'barrier' || control === 'end' || control === 'indirect');
}

/** For each operation and counter, the state in which a wait is least likely to cover it. */
type Joined = Map<number, Claims[number]>;

/** Returns whether `into` changed. */
function join(into: Joined, claims: Claims): boolean {
  let changed = false;
  for (const { operation, use, younger } of claims) {
    if (!operation) continue;
    const key = operation.index * 2 + operation.memory!.uses.indexOf(use);
    if ((into.get(key)?.younger ?? Infinity) <= younger) continue;
    into.set(key, { operation, use, younger });
    changed = true;
  }
  return changed;
}

export interface Survey {
  /** By load, the steps that may touch its destination while it is in flight. */
  touches: Map<Step, Set<Step>>;
  /** What may be in flight before each asm wait, and before each fence. */
  before: Map<Step, Joined>;
}

/** Runs the counters until nothing more can be in flight anywhere. `rewritten` gives other counts to some waits. */
export function survey({ family, steps, graph }: Code, rewritten?: ReadonlyMap<Step, Counts>): Survey {
  const { touches, before }: Survey = { touches: new Map(), before: new Map() };
  function look(step: Step, block: Block, claims: Claims): void {
    if (step.counts ? step.line.inline : isFence(step)) {
      if (!before.has(step)) before.set(step, new Map());
      join(before.get(step)!, claims);
    }
    if (!mayTouch(step, claims)) return;
    for (const claim of claims) {
      if (touchOf(step, block, claim, family))
        touches.set(claim.operation!, (touches.get(claim.operation!) ?? new Set<Step>()).add(step));
    }
  }

  const entries = new Map(graph.map((block): [Block, Joined] => [block, new Map()]));
  const stale = new Set(graph);
  for (const block of stale) {
    stale.delete(block);
    const wave = waveWith(family, [...entries.get(block)!.values()]);
    for (let at = block.start; at < block.end; at++) {
      const step = steps[at]!;
      if (wave.claims.length) look(step, block, wave.claims);
      if (step.memory) wave.issue(isActive(step, block) ? step : undefined, step.memory.uses);
      else if (step.counts && wave.claims.length) wave.wait(rewritten?.get(step) ?? step.counts);
    }
    for (const next of block.next) if (join(entries.get(next)!, wave.claims)) stale.add(next);
  }
  return { touches, before };
}
