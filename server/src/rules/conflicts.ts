/** What the rules about two unordered accesses share: which rule a conflict belongs to, and its cause. */
import { textOf } from '../source/unit';
import type { Conflict, EarlyRegister, Shortfall } from '../trace/hazards';
import type { Site } from '../trace/sites';
import { append, contains, sameSpan } from './outline';
import { explain, fixesOf, needsPublishing, type Remediable } from './remedies';
import type { Draft } from './rule';
import type { Placed, Pointer, Sighting, Subject } from './subject';
import { depthOf, routeOf, settle, sharedDepth, statementApart, statementFrom, stepsOf, type Need } from './trails';
import { viewOf } from './views';
import { inGroups, iterationOf, passOf, targetGuess } from './wording';

type Kind = 'orphan' | 'early-read' | 'overwrite' | 'race' | 'proxy';

interface Case extends Remediable {
  kind: Kind;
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
  // Where waves run apart, a wait that would do may come only after the access.
  const late = shortfall?.count !== undefined && shortfall.count <= (shortfall.needed ?? -1);
  const drains = shortfall?.cause === 'loose' && shortfall.wait && (late || (second.writes && ended(shortfall.wait)));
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
    for (const needs of byRemedy.values()) {
      for (const [{ owner, from, to }, point] of settle(needs)) {
        owner.point = point;
        const apart = stepsOf(from).slice(sharedDepth(from, to), sharedDepth(from, to) + 2);
        const pass = apart.find(({ kind }) => kind === 'pass');
        if (lacksBarrier(owner.hazard)) owner.closing = pass;
      }
    }
    // A loop is closed with a barrier only if its own next pass needs one.
    const carried = new Set(
      cases.flatMap(({ closing, point }) => (closing && point && contains(closing.at, point.at) ? [closing.at] : [])),
    );
    for (const one of cases) if (one.closing && !carried.has(one.closing.at)) one.closing = undefined;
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
  if (one.closing) causes.push(`${remedy} closing ${subject.identify(one.closing.at)}`);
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
      message: `${opening} ${explain(subject, one, subject.once(casesOf))}`,
      severity: gap === 'in-flight' || gap === 'no-barrier' ? undefined : 'warning',
      guesses: [...one.guesses, ...targetGuess(subject.target, shortfall ?? {})],
      pointers,
      causes: causesOf(subject, one, placed),
      fixes: () => fixesOf(subject, one, subject.once(casesOf)),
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
