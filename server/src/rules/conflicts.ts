/** What the rules about two unordered accesses share: which rule a conflict belongs to, its cause and its remedy. */
import type { Fix } from '../protocol/findings';
import { textOf } from '../source/unit';
import type { Conflict, EarlyRegister, Operation, Shortfall } from '../trace/hazards';
import type { Site } from '../trace/sites';
import { addFence, barrierFor, insertBarrier, widenBarrier } from './fixes/barriers';
import { editorOf, fixOf } from './fixes/editor';
import { waitForEvent, waitForMoreEvents } from './fixes/events';
import { commitAlways, commitBeforeWait, conditionalCommit, tightenWait, waitStatements } from './fixes/waits';
import { append, sameSpan } from './outline';
import type { Draft } from './rule';
import type { Placed, Pointer, Sighting, Subject } from './subject';
import {
  depthOf,
  routeOf,
  settle,
  sharedDepth,
  statementApart,
  statementFrom,
  stepsOf,
  type Need,
  type StatementStep,
} from './trails';
import { viewOf } from './views';
import { explainShortfall, inGroups, iterationOf, passOf, targetGuess, TERMS } from './wording';

export type Kind = 'orphan' | 'early-read' | 'overwrite' | 'race' | 'proxy';

export interface Case extends Sighting<Conflict> {
  kind: Kind;
  /** Where the missing barrier or wait belongs. */
  point?: StatementStep;
}

function kindOf({ first, second, gap, shortfall }: Conflict): Kind {
  if (gap === 'no-proxy-fence') return 'proxy';
  if (second.writes) return first.operation || second.operation ? 'overwrite' : 'race';
  if (!first.operation) return 'race';
  if (!shortfall || /^ds_|^flat_/.test(first.operation.name)) return 'early-read';
  const uncommitted = shortfall.neverCommitted && inGroups(first.operation.mechanism);
  return uncommitted || (shortfall.neverRetired && shortfall.cause !== 'loose') ? 'orphan' : 'early-read';
}

function lacksBarrier({ gap }: Conflict): boolean {
  return gap === 'no-barrier' || gap === 'no-wave-barrier';
}

/**
 * Leaves out the waits and barriers that are not to blame. Those of a loop that has ended serve the loop: what is still
 * in flight after it needs a drain of its own, not a mainloop with no overlap.
 */
function focused(conflict: Conflict): Conflict {
  const { first, second, shortfall, barrier } = conflict;
  const ended = (site: Site) => {
    const [pass] = stepsOf(site)
      .slice(sharedDepth(site, second.site))
      .filter(({ kind }) => kind === 'pass');
    return (
      pass &&
      stepsOf(first.site).some(({ at }) => sameSpan(at, pass.at)) &&
      !stepsOf(second.site).some(({ at }) => sameSpan(at, pass.at))
    );
  };
  const drains = shortfall?.cause === 'loose' && shortfall.wait && second.writes && ended(shortfall.wait);
  // A shuffle or a reduction orders its wave too, but nobody takes it for a barrier.
  const blameless =
    barrier &&
    (shortfall
      ? ended(barrier) || /warp|simd/.test(textOf(barrier.at))
      : !/bar|sync\s*\(|syncw|synct/.test(textOf(barrier.at)));
  return {
    ...conflict,
    ...(drains && { shortfall: { ...shortfall, cause: 'no-wait', wait: undefined } }),
    ...(blameless && conflict.gap !== 'no-proxy-fence' && { barrier: undefined }),
  };
}

/** Whether a wait alone will not do. The witness may be the issuing thread, though one thread issues these for many. */
function needsPublishing({ first, second }: Conflict): boolean {
  const mechanism = first.operation?.mechanism;
  return mechanism !== 'mbarrier' && (first.thread !== second.thread || mechanism === 'bulk' || mechanism === 'wgmma');
}

function needOf(conflict: Conflict): Need | undefined {
  const { first, second, gap, barrier, barrierBefore, retiredBy } = conflict;
  const from = retiredBy ?? first.site;
  const to = gap === 'in-flight' && needsPublishing(conflict) ? (barrier ?? second.site) : second.site;
  const step = lacksBarrier(conflict)
    ? barrierBefore && statementFrom(to, depthOf(barrierBefore))
    : gap === 'in-flight' && statementApart(to, from);
  return step ? { from, to, gap: step } : undefined;
}

/** A wait that falls short of several operations needs the count that covers them all. */
export function withLowestCounts<H extends Conflict | EarlyRegister>(sightings: Sighting<H>[]): Sighting<H>[] {
  const keyOf = ({ cause, wait, counter, count }: Shortfall) =>
    cause === 'loose' && wait && `${routeOf(wait)} ${counter} ${count}`;
  const lowest = new Map<string, number>();
  for (const {
    hazard: { shortfall },
  } of sightings) {
    const key = shortfall && keyOf(shortfall);
    if (key) lowest.set(key, Math.min(shortfall.needed ?? 0, lowest.get(key) ?? Infinity));
  }
  return sightings.map((one) => {
    const { shortfall } = one.hazard;
    const key = shortfall && keyOf(shortfall);
    return key ? { ...one, hazard: { ...one.hazard, shortfall: { ...shortfall, needed: lowest.get(key) } } } : one;
  });
}

function casesOf(subject: Subject): Case[] {
  const sightings = subject
    .seen('conflict')
    .map((one) => ({ ...one, hazard: { ...focused(one.hazard), place: viewOf(subject, one) } }));
  const cases: Case[] = withLowestCounts(sightings).map((one) => ({ ...one, kind: kindOf(one.hazard) }));
  for (const trace of subject.traces) {
    const byRemedy = new Map<string, (Need & { owner: Case })[]>();
    for (const owner of cases) {
      const need = owner.trace === trace && needOf(owner.hazard);
      if (need) append(byRemedy, remedyOf(owner.hazard), { ...need, owner });
    }
    for (const needs of byRemedy.values()) for (const [{ owner }, point] of settle(needs)) owner.point = point;
  }
  return cases;
}

/** Conflicts that one statement can end have the same remedy. */
function remedyOf(conflict: Conflict): string {
  const { operation } = conflict.first;
  if (lacksBarrier(conflict)) return `barrier ${conflict.space}`;
  return conflict.gap === 'in-flight' ? `wait ${operation?.mechanism} ${operation?.counters?.join()}` : conflict.gap;
}

export function conflictsOf(subject: Subject, kind: Kind): Case[] {
  return subject.once(casesOf).filter((one) => one.kind === kind);
}

/** Names a site as the function that it shares with `other` sees it. */
export function siteKey(
  subject: Subject,
  sighting: Pick<Sighting<Conflict>, 'trace'>,
  site: Site,
  other: Site,
): string {
  return subject.place(sighting, site, [other])?.key ?? subject.identify(site.at);
}

function causesOf(subject: Subject, one: Case, placed: Placed): string[] {
  const { first, second, gap, barrier, shortfall } = one.hazard;
  const remedy = remedyOf(one.hazard);
  const keyOf = (site: Site) => siteKey(subject, one, site, second.site);
  const causes = [`${remedy} for ${second.writes ? 'write' : 'read'} ${placed.key}`];
  if (one.point) causes.push(`${remedy} before ${subject.identify(one.point.at)}`);
  if (gap === 'in-flight' || !one.point) causes.push(`${remedy} after ${keyOf(first.site)} ${first.writes}`);
  if (gap === 'no-fence' && barrier) causes.push(`${remedy} at ${keyOf(barrier)}`);
  if (shortfall?.wait && shortfall.cause !== 'other-kind') causes.push(`${remedy} at ${keyOf(shortfall.wait)}`);
  if (shortfall?.neverRetired) causes.push(`copy without wait ${subject.identifyUse(first.site)}`);
  if (first.operation?.mechanism === 'event' && lacksBarrier(one.hazard))
    causes.push(`copy without barrier ${subject.identifyUse(first.site)}`);
  return causes;
}

/** Completes a rule's opening sentence with the reason, the remedy, the related places and the fixes. */
export function conflictDraft(
  subject: Subject,
  one: Case,
  opening: string,
  reportAt: 'first' | 'second' = 'second',
): Draft[] {
  const { first, second, gap, shortfall, retiredBy, barrier } = one.hazard;
  const placed = subject.place(one, second.site, [first.site, shortfall?.wait, retiredBy]);
  const shown = reportAt === 'first' ? subject.place(one, first.site, [second.site]) : placed;
  if (!placed || !shown) return [];
  const verb = (writes: boolean) => (writes ? 'written' : 'read');
  const pointers: Pointer[] = [
    reportAt === 'first'
      ? [second.site, `${verb(second.writes)} here`]
      : [first.site, first.operation ? 'issued here' : `${verb(first.writes)} here by thread ${first.thread}`],
    [shortfall?.wait, 'this wait does not cover it'],
    [retiredBy, 'this wait covers it for the issuing threads only'],
    [barrier, gap === 'in-flight' ? 'this barrier does not wait for it' : 'this barrier is not enough'],
  ];
  return [
    shown.draft({
      message: `${opening} ${explain(subject, one)}`,
      severity: gap === 'in-flight' || gap === 'no-barrier' ? undefined : 'warning',
      guesses: [...one.guesses, ...targetGuess(subject.target, shortfall ?? {})],
      pointers,
      causes: causesOf(subject, one, placed),
      fixes: () => fixesOf(subject, one),
    }),
  ];
}

export function raceDrafts(subject: Subject, space: Conflict['space']): Draft[] {
  return conflictsOf(subject, 'race').flatMap((one) => {
    const { place, first, second } = one.hazard;
    if (one.hazard.space !== space) return [];
    const access = `Thread ${second.thread} ${second.writes ? (first.writes ? 'writes' : 'overwrites') : 'reads'} \`${place}\`${iterationOf(second.site, first.site)}`;
    const other = `thread ${first.thread} may still be ${first.writes ? 'writing' : 'reading'} it${passOf(first.site, second.site)}`;
    return conflictDraft(subject, one, `${access} while ${other}.`);
  });
}

/** `As` of `As[2]`. */
export function arrayOf(place: string): string {
  return place.replace(/\[.*/, '');
}

function explain(subject: Subject, { hazard }: Case): string {
  const { first, second, gap, shortfall, barrier, space } = hazard;
  const { wave, memory } = TERMS[subject.target.dialect];
  const access = second.writes ? 'write' : 'read';
  const add = `\`${barrierFor(subject, hazard)}\``;
  if (gap === 'in-flight' && first.operation && shortfall) {
    if (skipsCommit(subject, hazard)) {
      return `The wait counts on a commit that is skipped when there is nothing to fetch: move the commit out of its \`if\`, so that an empty group takes its place.`;
    }
    if (first.operation.mechanism === 'mbarrier' && shortfall.cause !== 'loose' && !shortfall.neverRetired) {
      return `Either this ${access} lacks a wait on the copy's mbarrier, or the stage was released for refilling before it.`;
    }
    const alone = !needsPublishing(hazard);
    const where = alone
      ? `before this ${access}`
      : barrier
        ? 'before the barrier'
        : `and then ${add} before the ${access}`;
    return explainShortfall(subject.target, first.operation, shortfall, where);
  }
  if (gap === 'no-fence') {
    return subject.target.dialect === 'metal'
      ? `The barrier between them does not fence ${space === 'device' ? 'device memory' : memory}: give it \`mem_flags::mem_${space === 'device' ? 'device' : 'threadgroup'}\`.`
      : `The barrier between them does not wait for ${memory} accesses: use ${add}.`;
  }
  const lockstep = gap === 'no-wave-barrier' ? `The lanes of a ${wave} need not run in step. ` : '';
  if (hazard.retiredBy)
    return `${lockstep}A wait tells only the threads that ran it: put ${add} between the wait and this ${access}.`;
  const narrow =
    barrier && gap === 'no-barrier'
      ? 'The barrier between them does not span both threads'
      : 'No barrier lies between them';
  return `${lockstep}${narrow}: put ${add} before this ${access}.`;
}

/** The count is right for a full pipeline, and falls short only because a commit was skipped. */
function skipsCommit(subject: Subject, { first, shortfall }: Conflict): boolean {
  if (shortfall?.cause !== 'loose' || !shortfall.wait || !first.operation) return false;
  const found = conditionalCommit(subject, first.operation);
  if (!found) return false;
  // Had the loop run on with no commit skipped, the same count would have failed in its first pass.
  const pass = stepsOf(shortfall.wait).findLast(({ kind }) => kind === 'pass')?.pass ?? 0;
  return pass > 0 || (shortfall.needed ?? 0) + 1 < (shortfall.count ?? 0);
}

function fixesOf(subject: Subject, { hazard, point }: Case): (Fix | undefined)[] {
  const { first, gap, shortfall, barrier } = hazard;
  if (gap === 'no-fence') return [addFence(subject, barrier, hazard.space)];
  if (!shortfall || !first.operation) {
    return [
      gap === 'no-barrier' ? widenBarrier(subject, hazard) : undefined,
      insertBarrier(subject, barrierFor(subject, hazard), point),
    ];
  }
  const repairs = [
    skipsCommit(subject, hazard) ? commitAlways(subject, first.operation) : undefined,
    ...repairWait(subject, first.operation, shortfall),
  ];
  const wait = waitStatements(subject, first.operation, shortfall.neverCommitted || shortfall.cause === 'uncommitted');
  if (!wait || !point || repairs.some((fix) => fix?.safe)) return repairs;
  const needsBarrier = needsPublishing(hazard) && !barrier;
  const inserted = needsBarrier
    ? insertBarrier(subject, barrierFor(subject, hazard), point, wait)
    : fixOf('Insert the wait', true, subject.once(editorOf).before(point.at, ...wait));
  return [...repairs, inserted];
}

/** The fixes that mend what is there, rather than add a second wait. */
export function repairWait(subject: Subject, operation: Operation, shortfall: Shortfall): (Fix | undefined)[] {
  if (operation.mechanism === 'event') {
    return [
      waitForMoreEvents(subject, operation, shortfall) ?? waitForEvent(subject, operation, shortfall.neverRetired),
    ];
  }
  if (shortfall.cause === 'uncommitted') return [commitBeforeWait(subject, operation, shortfall)];
  return shortfall.cause === 'loose' || shortfall.cause === 'unordered' ? [tightenWait(subject, shortfall)] : [];
}
