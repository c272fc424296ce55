/** Traces all that one file defines: its kernels, and then the functions that none of them called. */
import { functionsOf } from '../../program/kernels';
import { Program } from '../../program/program';
import type { FunctionDeclaration } from '../../source/syntax';
import type { Unit } from '../../source/unit';
import { constantEvaluator } from '../interpret/interpreter';
import { Cancelled, type Launch } from '../interpret/machine';
import type { Trace } from '../report';
import { exploreAlone, worthRunningAlone } from './alone';
import type { Entry, TraceCache } from './cache';
import { findLaunches } from './host';
import { type Explored, exploreKernel } from './kernel';
import type { Budget } from './run';
import { Setups } from './setups';
import { emptyTrace } from './traces';

export { Cancelled };

export interface TraceOptions {
  /** While the user types, one instantiation of each kernel is run; otherwise several. */
  depth: 'typing' | 'full';
  /** Polled; once it is true, `Cancelled` is thrown. */
  cancelled: () => boolean;
  cache?: TraceCache;
}

/** A kernel's main run may take all its steps; other shapes, inputs and instantiations only the first `exploring`. */
const STEPS = { kernel: 1_500_000, exploring: 500_000, alone: 40_000, file: 6_000_000 };
const INSTANTIATIONS = { typing: 1, full: 3 };

export function traceUnit(unit: Unit, { depth, cancelled, cache }: TraceOptions): Trace[] {
  cache?.update(unit);
  const functions = functionsOf(unit);
  if (!functions.length) return [];
  const kernels = functions.filter(({ kernel }) => kernel);
  const program = new Program(unit, constantEvaluator);
  let launches: Launch[] | undefined;
  const traces: Trace[] = [];
  const entered = new Set<FunctionDeclaration>();
  let left = STEPS.file;

  function add(
    declaration: FunctionDeclaration,
    about: string,
    most: number,
    explore: (budget: Budget) => Explored[],
  ): void {
    const allowed = Math.min(most, left);
    const key = `${allowed} ${about}`;
    let entry: Entry | undefined = cache?.get(declaration, key);
    if (!entry) {
      if (cancelled()) throw new Cancelled();
      const budget = { left: allowed, reserve: Math.max(0, allowed - STEPS.exploring) };
      const found = allowed > 0 ? explore(budget) : [];
      const reason = allowed > 0 ? 'it could not be instantiated' : "the file's step limit was reached";
      const own =
        found.length || !declaration.kernel ? found.map(({ trace }) => trace) : [emptyTrace(declaration, [reason])];
      entry = { key, traces: own, entered: found.flatMap((one) => one.entered), steps: allowed - budget.left };
      cache?.set(declaration, entry);
    }
    left -= entry.steps;
    traces.push(...entry.traces);
    for (const one of entry.entered) entered.add(one);
  }

  for (const declaration of kernels) {
    const comment = unit.commentAbove(declaration.at)?.text;
    add(declaration, `${depth} ${comment}`, STEPS.kernel, (budget) => {
      const overload = program.functions.get(declaration) ?? { declaration, scope: program.global };
      const setups = new Setups(
        program,
        overload,
        comment,
        () => (launches ??= findLaunches(program, kernels, cancelled)),
      );
      const found: Explored[] = [];
      for (const setup of setups.list(INSTANTIATIONS[depth])) {
        if (found.length && budget.left < budget.reserve + STEPS.exploring / 2) break;
        const explored = exploreKernel(program, setup, budget, cancelled);
        if (!setup.guessed.length) found.push(explored);
        else if (!found[0] || explored.misfit < found[0].misfit) found[0] = explored;
        if (setup.guessed.length && !explored.misfit) break;
      }
      return found;
    });
  }
  for (const declaration of worthRunningAlone(program, functions)) {
    if (entered.has(declaration)) continue;
    add(declaration, '', STEPS.alone, (budget) => [exploreAlone(program, declaration, budget, cancelled) ?? []].flat());
  }
  return traces;
}
