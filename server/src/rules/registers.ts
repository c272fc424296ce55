/** What the rules about registers in flight share. */
import type { EarlyRegister } from '../trace/hazards';
import { siteKey, withLowestCounts } from './conflicts';
import type { Draft } from './rule';
import type { Sighting, Subject } from './subject';
import { settle, statementApart, type StatementStep } from './trails';

export interface RegisterCase extends Sighting<EarlyRegister> {
  /** Where a wait belongs, and all the early uses that a wait there would serve. */
  point?: StatementStep;
  served: EarlyRegister[];
}

export function earlyRegisters(subject: Subject, mechanism: 'counter' | 'wgmma'): RegisterCase[] {
  const sightings = withLowestCounts(subject.seen('register')).filter(
    ({ hazard }) => hazard.operation.mechanism === mechanism,
  );
  return subject.traces.flatMap((trace) => {
    const cases = sightings
      .filter((one) => one.trace === trace)
      .map((one): RegisterCase => ({ ...one, served: [one.hazard] }));
    const needs = cases.flatMap((owner) => {
      const { operation, site, how } = owner.hazard;
      const gap = how !== 'dropped' && statementApart(site, operation.site);
      return gap ? [{ from: operation.site, to: site, gap, owner }] : [];
    });
    const byPoint = new Map<StatementStep, EarlyRegister[]>();
    for (const [{ owner }, point] of settle(needs)) {
      owner.point = point;
      owner.served = byPoint.get(point) ?? [];
      owner.served.push(owner.hazard);
      byPoint.set(point, owner.served);
    }
    return cases;
  });
}

export function registerDraft(subject: Subject, one: RegisterCase, parts: Omit<Draft, 'at'>): Draft[] {
  const { site, operation, shortfall } = one.hazard;
  const placed = subject.place(one, site, one.hazard.how === 'dropped' ? undefined : [operation.site, shortfall.wait]);
  if (!placed) return [];
  const causes = [
    `register use ${placed.key}`,
    `register load ${siteKey(subject, one, operation.site, site)}`,
    ...(one.point ? [`register wait before ${subject.identify(one.point.at)}`] : []),
    ...(shortfall.wait ? [`register wait at ${siteKey(subject, one, shortfall.wait, site)}`] : []),
  ];
  return [
    placed.draft({
      ...parts,
      causes,
      pointers: [
        [operation.site, 'issued here'],
        [shortfall.wait, 'this wait does not cover it'],
      ],
    }),
  ];
}
