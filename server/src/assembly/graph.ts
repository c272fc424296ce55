/** Control flow between steps. */
import type { Step } from './steps';

export interface Block {
  /** Step indexes; the end is exclusive. */
  start: number;
  end: number;
  next: Block[];
  /** The lane in view is switched off, so vector instructions raise their counters and touch nothing. */
  masked: boolean;
}

/** The first block is the entry, and every block is reached from it. */
export type Graph = Block[];

/** The steps that may run after this one; for a branch, the taken one first. */
export function successorsOf(step: Step, count: number): number[] {
  const { control } = step;
  const goesOn = control === undefined || control === 'branch' || control === 'call';
  return [step.target, goesOn ? step.index + 1 : undefined].filter(
    (at): at is number => at !== undefined && at < count,
  );
}

/** The graph in which every branch may go either way. */
export function graphOf(steps: readonly Step[]): Graph {
  if (!steps.length) return [];
  const leaders = new Set([0, steps.length]);
  for (const step of steps) if (step.control) leaders.add(step.index + 1).add(step.target ?? 0);
  const starts = [...leaders].sort((a, b) => a - b);
  const blocks = new Map<number, Block>();
  for (const [at, start] of starts.slice(0, -1).entries()) {
    blocks.set(start, { start, end: starts[at + 1]!, next: [], masked: false });
  }
  const reached = new Set([blocks.get(0)!]);
  for (const block of reached) {
    block.next = successorsOf(steps[block.end - 1]!, steps.length).map((at) => blocks.get(at)!);
    for (const next of block.next) reached.add(next);
  }
  return [...reached].sort((a, b) => a.start - b.start);
}

/** Whether every path from the entry to step `later` passes step `first`. */
export function dominates(graph: Graph, first: number, later: number): boolean {
  const reached = new Set(graph.slice(0, 1));
  for (const block of reached) {
    const stops = block.start <= first && first < block.end;
    if (block.start <= later && later < (stops ? first : block.end)) return false;
    if (!stops) for (const next of block.next) reached.add(next);
  }
  return true;
}
