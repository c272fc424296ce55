/** Finds asm waits that drain more loads than anything needs yet, by trying larger counts. */
import { counterCapacity, type Counter, type Counts } from '../targets/amd-counters';
import { countsOf, flow, touchOf, type Claims, type Code } from './flow';
import { controlOf } from './graph';
import { framesOf } from './listing';
import type { Step } from './steps';

export interface StrictWait {
  wait: Step;
  counter: Counter;
  count: number;
  /** The largest count that is still safe, together with the others that are reported. */
  enough: number;
}

/** Steps that all the trials of one function may visit, as a multiple of its length and at least. */
const WORK_FACTOR = 8;
const MIN_WORK = 50_000;

/** A load may be waited for so that it is over by one of these, though no register needs it. */
function isFence(step: Step): boolean {
  const { effect } = step;
  if (effect.type === 'memory') {
    return effect.access === 'atomic' || Boolean(effect.lds) || (effect.kind === 'scalar' && effect.access === 'none');
  }
  return effect.type === 'barrier' || controlOf(step) === 'end' || controlOf(step) === 'indirect';
}

/** The copies of each asm wait: unrolling makes several of one statement, and a new count must suit them all. */
function waitsBySite(steps: readonly Step[]): Step[][] {
  const sites = new Map<string, Step[]>();
  for (const step of steps) {
    if (step.effect.type !== 'wait' || step.effect.legacy || !step.line.inline) continue;
    const frames = framesOf(step.line.origin).map(({ file, line, column }) => `${file}:${line}:${column}`);
    const key = `${frames.join()} ${step.line.text}`;
    if (!sites.has(key)) sites.set(key, []);
    sites.get(key)!.push(step);
  }
  return [...sites.values()];
}

export function strictWaits(code: Code): StrictWait[] {
  const { family, steps, graph } = code;
  const sites = waitsBySite(steps);
  if (!sites.length) return [];
  let trials = Math.max(WORK_FACTOR, MIN_WORK / steps.length);

  function run(rewritten: ReadonlyMap<Step, Counts>) {
    const result = { touched: false, atFences: new Set<number>(), atWaits: new Map<Step, Claims[number][]>() };
    const visit: Parameters<typeof flow>[1] = (step, block, claims) => {
      if (step.effect.type === 'wait' && step.line.inline) {
        result.atWaits.set(step, [...(result.atWaits.get(step) ?? []), ...claims.map((claim) => ({ ...claim }))]);
      }
      const fence = isFence(step);
      for (const claim of claims) {
        if (!claim.operation) continue;
        if (fence) result.atFences.add(step.index * steps.length + claim.operation.index);
        if (touchOf(step, block, claim, family)) result.touched = true;
      }
    };
    flow(code, visit, rewritten);
    return result;
  }

  /** Whether the straight code after a wait needs this claim retired, before the next wait on its counter. */
  function neededAfter(wait: Step, claim: Claims[number]): boolean {
    const { operation, use } = claim;
    if (!operation?.destination || !operation.line.inline || use.order === undefined) return true;
    for (let at = wait.index + 1, works = false; at < steps.length; at++) {
      const step = steps[at]!;
      // With no work ahead of the next wait, a larger count would gain nothing.
      if (step.effect.type === 'wait' && use.counter in step.effect.counts) return !works;
      works ||= step.reads.length > 0;
      if (isFence(step) || touchOf(step, graph[0]!, claim, family)) return true;
      if (controlOf(step)) return false;
    }
    return false;
  }

  const found: StrictWait[] = [];
  let rewritten = new Map<Step, Counts>();
  let state = run(rewritten);
  if (state.touched) return [];
  for (const waits of sites) {
    for (const [counter, count] of Object.entries(countsOf(waits[0]!, family)!) as [Counter, number][]) {
      let [oldest, youngest, bound] = [0, Infinity, counterCapacity(family, counter) - 1];
      for (const wait of waits) {
        const retired = state.atWaits
          .get(wait)
          ?.filter(({ use, younger }) => use.counter === counter && younger >= count);
        for (const claim of retired ?? []) {
          [oldest, youngest] = [Math.max(oldest, claim.younger), Math.min(youngest, claim.younger)];
          if (claim.younger < bound && neededAfter(wait, claim)) bound = claim.younger;
        }
      }
      let enough = count;
      for (let [low, high] = [youngest + 1, Math.min(bound, oldest)]; low <= high && trials-- > 0;) {
        // The bound is usually right, so it is tried first.
        const tried = high === bound ? high : Math.ceil((low + high) / 2);
        const trial = new Map(rewritten);
        for (const wait of waits)
          trial.set(wait, { ...(rewritten.get(wait) ?? countsOf(wait, family)), [counter]: tried });
        const result = run(trial);
        if (result.touched || result.atFences.size > state.atFences.size) high = tried - 1;
        else [enough, low, rewritten, state] = [tried, tried + 1, trial, result];
      }
      if (enough > count) found.push({ wait: waits[0]!, counter, count, enough });
    }
  }
  return found;
}
