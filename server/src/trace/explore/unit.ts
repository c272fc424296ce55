/** Traces all that one file defines: its kernels, and then the functions that none of them called. */
import { functionsOf } from '../../program/kernels';
import type { Program } from '../../program/program';
import type { FunctionDeclaration } from '../../source/syntax';
import type { Unit } from '../../source/unit';
import { Effect } from '../../targets/builtin-effects';
import { Cancelled, type Launch } from '../interpret/machine';
import type { Trace } from '../report';
import { exploreAlone, worthRunningAlone } from './alone';
import { type Entry, newSession, type TraceCache } from './cache';
import { callerOf, withinFile } from './callers';
import { findLaunches } from './host';
import { type Explored, exploreKernel } from './kernel';
import { adoptWitnesses, neighbourOf } from './neighbours';
import type { Budget } from './run';
import { type Setup, Setups } from './setups';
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
const STEPS = { kernel: 1_500_000, typing: 60_000, exploring: 500_000, alone: 40_000, file: 4_000_000 };
/** The steps for other inputs and arms of one instantiation. The rest of them wait until the user pauses. */
const VARYING = { typing: 15_000, full: STEPS.exploring };
const TILES = { typing: 4, full: 8 };
const CALLERS = { typing: 1, full: 4 };
const INSTANTIATIONS = { typing: 1, full: 3 };

export function traceUnit(unit: Unit, { depth, cancelled, cache }: TraceOptions): Trace[] {
  const functions = functionsOf(unit);
  if (!functions.length) return [];
  const kernels = functions.filter(({ kernel }) => kernel);
  const session = cache?.update(unit) ?? newSession(unit);
  const { program } = session;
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
    // Once half the file's steps are gone, the rest are kept for main runs.
    const exploring = left > STEPS.file / 2 ? STEPS.exploring : STEPS.exploring / 10;
    const key = `${allowed} ${exploring} ${about}`;
    let entry: Entry | undefined = cache?.get(declaration, key);
    if (!entry) {
      if (cancelled()) throw new Cancelled();
      const budget = {
        left: allowed,
        reserve: Math.max(0, allowed - exploring),
        varying: VARYING[depth],
        tiles: TILES[depth],
      };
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

  function addKernel(
    declaration: FunctionDeclaration,
    count: number,
    launches: () => Launch[],
    keep = (found: Explored) => found,
  ): void {
    const comment = unit.commentAbove(declaration.at)?.text;
    add(declaration, `${depth} ${comment}`, depth === 'typing' ? STEPS.typing : STEPS.kernel, (budget) => {
      const overload = program.functions.get(declaration) ?? { declaration, scope: program.global };
      const setups = new Setups(program, overload, comment, launches).list(count);
      const found = exploreSetups(program, setups, budget, cancelled);
      const real =
        count > 1 && setups[0] && !setups[0].guessed.length && budget.left > budget.reserve ? setups[0] : undefined;
      const neighbour = real && neighbourOf(program, real, found);
      if (neighbour && found[0]) adoptWitnesses(found[0], exploreKernel(program, neighbour, budget, cancelled));
      return found.map(keep);
    });
  }

  const launches = (): Launch[] => (session.launches ??= findLaunches(program, kernels, cancelled));
  for (const declaration of kernels) addKernel(declaration, INSTANTIATIONS[depth], launches);

  // A header's barriers only show their worth in a kernel, so a few of its includer's are run for them.
  const unreached = (): FunctionDeclaration[] =>
    functions.filter((one) => !one.kernel && !entered.has(one) && program.effects.of(one.body) & Effect.SYNC);
  const tried = new Set(kernels);
  while (tried.size < kernels.length + CALLERS[depth] && left > STEPS.file / 2) {
    const caller = callerOf(unit, unreached(), tried);
    if (!caller) break;
    tried.add(caller);
    addKernel(
      caller,
      1,
      () => findLaunches(program, [caller], cancelled),
      (found) => withinFile(unit, found),
    );
  }
  for (const declaration of worthRunningAlone(program, functions)) {
    if (entered.has(declaration)) continue;
    add(declaration, depth, STEPS.alone, (budget) =>
      [exploreAlone(program, declaration, budget, cancelled) ?? []].flat(),
    );
  }
  return traces;
}

/** Real instantiations are all run, as far as the steps go; of guessed ones, the first that fits, or else the best. */
function exploreSetups(
  program: Program,
  setups: readonly Setup[],
  budget: Budget,
  cancelled: () => boolean,
): Explored[] {
  const found: Explored[] = [];
  for (const setup of setups) {
    if (found.length && budget.left < budget.reserve + (setup.guessed.length ? 0 : STEPS.exploring / 2)) break;
    const explored = exploreKernel(program, setup, budget, cancelled);
    if (!setup.guessed.length) found.push(explored);
    else if (!found[0] || explored.misfit < found[0].misfit) found[0] = explored;
    if (setup.guessed.length && !explored.misfit) break;
  }
  return found;
}
