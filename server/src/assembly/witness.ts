/** Finds the shortest path on which one load's destination is touched too early. */
import type { Counter } from '../targets/amd-counters';
import { isActive, touchOf, waveWith, type Claims, type Code, type Touch } from './flow';
import { type Block } from './graph';
import type { Step } from './steps';

export interface Witness extends Touch {
  step: Step;
  /** For each counter on which the load is still in flight, the largest count that would cover it here. */
  needs: [Counter, number][];
  /** The conditional branches that the path depends on. */
  branches: Step[];
  /** The last wait of the path, which fell short. */
  shortWait: Step | undefined;
  /** The wait that does cover the load, too late. */
  lateWait: Step | undefined;
}

interface Position {
  block: Block;
  at: number;
  claims: Claims;
  branches: Step[];
  lastWait: Step | undefined;
}

/** Follows one load from `starts`, breadth first, to the first step that `stops`. A path ends when it is retired. */
function search(
  { family, steps }: Code,
  starts: Position[],
  stops: (step: Step, block: Block, claims: Claims) => boolean,
): Position | undefined {
  const seen = new Map<Block, Set<string>>();
  const queue = [...starts];
  for (const position of queue) {
    const { block, claims, branches } = position;
    let { at, lastWait } = position;
    const wave = waveWith(family, claims);
    for (; at < block.end && wave.claims.length; at++) {
      const step = steps[at]!;
      if (stops(step, block, wave.claims)) return { block, at, claims: wave.claims, branches, lastWait };
      const { counts } = step;
      if (counts) {
        if (step.line.inline || wave.claims.some(({ use }) => use.counter in counts)) lastWait = step;
        if (wave.wait(counts).length && stops(step, block, [])) return { block, at, claims: [], branches, lastWait };
      } else if (step.memory) {
        wave.issue(undefined, step.memory.uses);
        wave.claims = wave.claims.filter((claim) => claim.operation);
      }
    }
    if (!wave.claims.length) continue;
    const last = steps[block.end - 1]!;
    const state = wave.claims.map(({ use, younger }) => use.counter + younger).join();
    for (const next of block.next) {
      const states = seen.get(next) ?? new Set();
      if (states.has(state)) continue;
      seen.set(next, states.add(state));
      // That some lane enters a guarded region needs no assumption.
      const enters = last.text.startsWith('s_cbranch_execz') && next.start === block.end;
      const crossed = last.control === 'branch' && !enters ? [...branches, last] : branches;
      queue.push({ block: next, at: next.start, claims: wave.claims, branches: crossed, lastWait });
    }
  }
  return undefined;
}

export function witnessOf(code: Code, load: Step): Witness | undefined {
  if (!load.memory) return undefined;
  const claims = load.memory.uses.map((use) => ({ operation: load, use, younger: 0 }));
  const starts = code.graph
    .filter((block) => block.start <= load.index && load.index < block.end && isActive(load, block))
    .map((block) => ({ block, at: load.index + 1, claims, branches: [], lastWait: undefined }));
  const touchIn = (step: Step, block: Block, pending: Claims) =>
    pending.map((claim) => touchOf(step, block, claim, code.family)).find(Boolean);
  const found = search(code, starts, (step, block, pending) => Boolean(touchIn(step, block, pending)));
  if (!found) return undefined;
  const step = code.steps[found.at]!;
  return {
    ...touchIn(step, found.block, found.claims)!,
    step,
    needs: found.claims.map(({ use, younger }) => [use.counter, younger]),
    branches: found.branches,
    shortWait: found.lastWait,
    lateWait: search(code, [found], (_step, _block, pending) => !pending.length)?.lastWait,
  };
}
