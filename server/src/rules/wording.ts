/** The phrases that messages share. */
import type { Dialect } from '../protocol/findings';
import type { Span } from '../source/syntax';
import { textOf } from '../source/unit';
import { spellWait, type Counter } from '../targets/amd-counters';
import type { Target } from '../targets/architectures';
import type { Operation, Shortfall } from '../trace/hazards';
import type { Site } from '../trace/sites';
import { sharedDepth, stepsOf } from './trails';

interface Terms {
  wave: string;
  block: string;
  memory: string;
  barrier: string;
  waveBarrier: string;
}

/** Each vendor's own words. */
export const TERMS: Record<Dialect, Terms> = {
  cuda: {
    wave: 'warp',
    block: 'block',
    memory: 'shared memory',
    barrier: '__syncthreads()',
    waveBarrier: '__syncwarp()',
  },
  hip: { wave: 'wave', block: 'block', memory: 'LDS', barrier: '__syncthreads()', waveBarrier: '__syncthreads()' },
  metal: {
    wave: 'SIMD-group',
    block: 'threadgroup',
    memory: 'threadgroup memory',
    barrier: 'threadgroup_barrier(mem_flags::mem_threadgroup)',
    waveBarrier: 'simdgroup_barrier(mem_flags::mem_threadgroup)',
  },
};

export function listOf(items: readonly string[]): string {
  return items.length < 2 ? items.join('') : `${items.slice(0, -1).join(', ')} and ${items.at(-1)}`;
}

export function counted(count: number, noun: string): string {
  return `${count} ${noun}${count === 1 ? '' : 's'}`;
}

const MAX_QUOTE = 48;

export function quoted(span: Span): string {
  const text = textOf(span).replace(/\s+/g, ' ');
  return `\`${text.length > MAX_QUOTE ? `${text.slice(0, MAX_QUOTE - 1)}…` : text}\``;
}

/** The passes of the loops that matter: those that `site` shares with `earlier`, and the one in which they part. */
export function iterationOf(site: Site, earlier?: Site): string {
  const steps = stepsOf(site);
  const depth = earlier ? sharedDepth(site, earlier) : steps.length;
  const passes = steps.filter(({ kind }) => kind === 'pass');
  const shown = passes.filter((step, index) => index === 0 || steps.indexOf(step) <= depth).slice(-2);
  const labels = shown.flatMap(
    ({ label, pass = 0 }, index) => label ?? (index || !pass ? [] : `pass ${pass + 1} of the loop`),
  );
  return labels.length ? ` (${labels.join(', ')})` : '';
}

/** Says that `earlier` ran in an earlier pass of the loop that `site` is in. */
export function passOf(earlier: Site, site: Site): string {
  const depth = sharedDepth(earlier, site);
  const [then, now] = [stepsOf(earlier)[depth]?.pass, stepsOf(site)[depth]?.pass];
  if (then === undefined || now === undefined || then >= now) return '';
  return now - then === 1 ? ' in the previous iteration' : ` ${now - then} iterations earlier`;
}

const GROUP_INSTRUCTIONS = { 'cp.async': 'cp.async', bulk: 'cp.async.bulk', wgmma: 'wgmma' };

export function inGroups(mechanism: Operation['mechanism']): mechanism is keyof typeof GROUP_INSTRUCTIONS {
  return mechanism in GROUP_INSTRUCTIONS;
}

export function usesPipelinePrimitives({ site }: Operation): boolean {
  return textOf(site.at).startsWith('__pipeline_');
}

/** A `cuda::pipeline` or a cooperative group keeps its own count of commits, which raw instructions would bypass. */
export function managed(operation: Operation): boolean {
  return !usesPipelinePrimitives(operation) && /memcpy_async/.test(textOf(operation.site.at));
}

/** The instructions that bring every counter of an operation down to `count`. */
export function counterWaits({ family = 'gfx9' }: Target, counters: readonly string[], count: number): string[] {
  const waits = counters.map((counter) => spellWait(family, counter as Counter, count));
  const [first, ...rest] = waits.filter((wait) => wait.startsWith('s_waitcnt '));
  const joined = first ? [first + rest.map((wait) => wait.slice('s_waitcnt'.length)).join('')] : [];
  return [...joined, ...waits.filter((wait) => !wait.startsWith('s_waitcnt '))];
}

/** The wait that retires an operation. */
export function waitFor(target: Target, operation: Operation, count = 0): string {
  const { mechanism, counters = [] } = operation;
  if (mechanism === 'counter') return listOf(counterWaits(target, counters, count).map((wait) => `\`${wait}\``));
  if (!inGroups(mechanism)) return `a wait on its ${mechanism}`;
  if (managed(operation)) return 'a wait on its group, pipeline or barrier';
  if (usesPipelinePrimitives(operation)) return `\`__pipeline_wait_prior(${count})\``;
  return `\`${GROUP_INSTRUCTIONS[mechanism]}.wait_group ${count}\``;
}

export function commitFor(operation: Operation): string {
  if (managed(operation)) return '`producer_commit()`';
  if (usesPipelinePrimitives(operation)) return '`__pipeline_commit()`';
  return inGroups(operation.mechanism) ? `\`${GROUP_INSTRUCTIONS[operation.mechanism]}.commit_group\`` : 'a commit';
}

/** Why an operation was still in flight, and the remedy. `before` says where a new wait belongs. */
export function explainShortfall(target: Target, operation: Operation, shortfall: Shortfall, before: string): string {
  const { cause, count, needed = 0, counter } = shortfall;
  const wait = waitFor(target, operation);
  switch (cause) {
    case 'no-wait':
      return `${shortfall.neverRetired ? 'Add' : 'No wait lies between: add'} ${shortfall.neverCommitted && inGroups(operation.mechanism) ? `${commitFor(operation)} and ` : ''}${wait} ${before}.`;
    case 'uncommitted':
      return `A wait covers only committed groups, and it is in none yet: put ${commitFor(operation)} between it and the wait.`;
    case 'other-kind':
      return operation.mechanism === 'counter'
        ? `It counts on ${listOf(operation.counters ?? [])}, and no wait since names ${operation.counters?.length === 1 ? 'that counter' : counter}: add ${wait} ${before}.`
        : `The waits since are for another kind of operation: add ${wait} ${before}.`;
    case 'unordered':
      return `It may finish out of order, so only a count of 0 covers it: use ${wait}.`;
    case 'loose':
      if (operation.mechanism === 'event') return `The wait covers other events only: wait on this one too, ${before}.`;
      if (operation.mechanism === 'mbarrier') {
        return 'The wait passed on an earlier phase or another mbarrier: wait on this one, with a parity that flips after each use.';
      }
      if (count === undefined) return `The wait leaves it in flight: it takes ${waitFor(target, operation, needed)}.`;
      return operation.mechanism === 'counter'
        ? `The wait lets ${counted(count, 'operation')} stay in flight on ${counter ?? 'its counter'}, and ${needed || 'none'} ${needed > 1 ? 'follow' : 'follows'} this one for certain: use ${waitFor(target, operation, needed)}.`
        : `The wait leaves the newest ${count === 1 ? 'group' : `${count} groups`} pending, and ${needed ? `only ${counted(needed, 'commit')}` : 'no commit'} ${needed > 1 ? 'follow' : 'follows'} its own: use ${waitFor(target, operation, needed)}.`;
  }
}

/** A wait that is spelled differently from one AMD family to the next proves nothing while the family is a guess. */
export function targetGuess(target: Target, { wait }: Pick<Shortfall, 'wait'>): string[] {
  const byFamily = wait && /__builtin_amdgcn_s_waitcnt|s_wait_|vscnt|s_waitcnt\s+[\d%]/.test(textOf(wait.at));
  return target.assumed && byFamily ? [assumption(target)] : [];
}

export function assumption(target: Target): string {
  return `the target ${target.name}, since none is configured`;
}
