/** Compares the chains of statements, passes and calls that led to two events. */
import type { Piece, Span, Statement } from '../source/syntax';
import { callsOf, type Site, type Step } from '../trace/sites';
import { append, contains, sameSpan } from './outline';

/** Outermost first. */
export function stepsOf({ step }: { step: Step | undefined }): Step[] {
  const steps: Step[] = [];
  for (; step; step = step.parent) steps.push(step);
  return steps.reverse();
}

/** Where a site stands in each function on the way to it: the calls, outermost first, and then the site itself. */
export function framesOf(site: Site): Span[] {
  return [site, ...callsOf(site)].map(({ at }) => at).reverse();
}

/** Waves that run apart have steps of their own, so steps are compared by what they stand for. */
export function sharedDepth(a: Site, b: Site): number {
  const others = stepsOf(b);
  const steps = stepsOf(a);
  const depth = steps.findIndex((step, index) => {
    const other = others[index];
    return !other || other.kind !== step.kind || other.pass !== step.pass || !sameSpan(other.at, step.at);
  });
  return depth < 0 ? steps.length : depth;
}

/** How many calls, from the kernel down, both sites lie in. */
export function sharedCalls(a: Site, b: Site): number {
  return stepsOf(a)
    .slice(0, sharedDepth(a, b))
    .filter(({ kind }) => kind === 'call').length;
}

export type StatementStep = Step & { statement: Statement };

function isStatement(step: Step): step is StatementStep {
  return step.statement !== undefined && step.statement.kind !== 'block';
}

/** The innermost statement around a site. */
export function statementOf(site: Site): StatementStep | undefined {
  return stepsOf(site).findLast(isStatement);
}

/** The innermost statement around one of a site's frames. */
export function statementAround(site: Site, frame: Span): StatementStep | undefined {
  return stepsOf(site)
    .filter(isStatement)
    .findLast(({ at }) => contains(at, frame));
}

/** The outermost statement around `site` from the given depth on. */
export function statementFrom(site: Site, depth: number): StatementStep | undefined {
  return stepsOf(site).slice(depth).find(isStatement);
}

/** The outermost statement around `site` whose run does not include `other`. */
export function statementApart(site: Site, other: Site): StatementStep | undefined {
  return statementFrom(site, sharedDepth(site, other));
}

/** Something must be put between two events, at the latest before the statement `gap`. */
export interface Need {
  from: Site;
  to: Site;
  gap: StatementStep;
}

/** Picks few statements such that an insertion before each meets all the needs of one trace. */
export function settle<N extends Need>(needs: readonly N[]): Map<N, StatementStep> {
  // A use in a loop may need something before the loop and also in each pass; the inner place serves both.
  const deepest = new Map<string, StatementStep>();
  for (const { to, gap } of needs) {
    const known = deepest.get(routeOf(to));
    if (!known || depthOf(gap) > depthOf(known)) deepest.set(routeOf(to), gap);
  }
  const bySiblings = new Map<string, { need: N; gap: StatementStep }[]>();
  for (const need of needs) {
    const gap = deepest.get(routeOf(need.to)) ?? need.gap;
    append(bySiblings, routeOf({ step: gap.parent }), { need, gap });
  }
  const chosen = new Map<N, StatementStep>();
  for (const siblings of bySiblings.values()) {
    let point: StatementStep | undefined;
    for (const { need, gap } of siblings.sort((a, b) => a.gap.at.start - b.gap.at.start)) {
      const depth = depthOf(gap);
      const origin = sharedDepth(need.from, need.to) >= depth ? stepsOf(need.from)[depth] : undefined;
      if (!point || (origin && origin.at.start >= point.at.start)) point = gap;
      chosen.set(need, point);
    }
  }
  return chosen;
}

export function depthOf(step: Step): number {
  return stepsOf({ step }).length - 1;
}

const pieceIds = new WeakMap<Piece, number>();
let pieces = 0;

/** The way to a site through the code, whatever the loop passes. */
export function routeOf(site: { step: Step | undefined }): string {
  return stepsOf(site)
    .map(({ at }) => {
      if (!pieceIds.has(at.piece)) pieceIds.set(at.piece, pieces++);
      return `${pieceIds.get(at.piece)}:${at.start}`;
    })
    .join();
}
