/** What the editor shows of one replay: each wait's effect, each access's lanes, and the mainloop's timeline. */
import { extentOf, type Type } from '../../program/types';
import type { Span } from '../../source/syntax';
import type { Async, Event } from '../events';
import type { LanePattern, SharedArray, TimelineEntry, WaitSummary } from '../report';
import type { Site, Step } from '../sites';
import { laneOf } from '../values/lanes';
import type { Storage } from '../values/values';
import { firstAccesses, placeOf } from './ledger';
import { type LedgerState, siteKey } from './state';

const MAX_ENTRIES = 2000;

function placesRetired({ events, flights }: LedgerState): (event: Event) => string[] {
  const accesses = firstAccesses(events);
  const name = (operation: Async): string[] => {
    const access = accesses.get(operation);
    return operation.uses && operation.place ? [operation.place] : access ? [placeOf(access)] : [];
  };
  return (event) =>
    event.kind === 'wait' ? [...new Set([...(flights.retirements.get(event)?.retired ?? [])].flatMap(name))] : [];
}

export function waitSummaries(state: LedgerState): WaitSummary[] {
  const summaries = new Map<string, WaitSummary>();
  const retiredBy = placesRetired(state);
  for (const [event, { left }] of state.flights.retirements) {
    const key = siteKey(event.site);
    if (summaries.get(key)?.retires.length) continue;
    const { site, mechanism, counts } = event;
    summaries.set(key, { site, mechanism, counts, retires: retiredBy(event), inFlight: left });
  }
  return [...summaries.values()];
}

function rowOf(type: Type): LanePattern['row'] {
  if (type.kind !== 'array' || type.of.kind !== 'array') return undefined;
  return rowOf(type.of) ?? { bytes: extentOf(type.of), elementBytes: extentOf(type.of.of) };
}

export function lanePatterns(
  { events, block }: LedgerState,
  arrays: Map<Storage, SharedArray>,
  guessed: boolean,
): LanePattern[] {
  const patterns: LanePattern[] = [];
  const seen = new Set<Span | string>();
  let last: Site | undefined;
  for (const event of events) {
    if (event.kind !== 'access' || (event.site.at === last?.at && !event.writes)) continue;
    const { site, storage, writes, bytes, mask, offset, operation } = event;
    last = site;
    const array = arrays.get(storage);
    // Only one instruction's lanes have a bank pattern; a tile load or a bulk copy has its own.
    const single = bytes <= 16 && !operation?.proxy && (!event.collective || typeof offset === 'object');
    const key = `${siteKey(site)} ${writes}`;
    if (!array || !single || event.spread || seen.has(key)) continue;
    seen.add(key);
    const first = block.waveOf(mask.threads[0] ?? 0) * block.waveSize;
    const offsets = Array.from({ length: block.waveSize }, (_, lane) => {
      const at = mask.has(first + lane) ? Number(laneOf(offset, first + lane)) : NaN;
      return at >= 0 ? at : -1;
    });
    patterns.push({
      site,
      array,
      writes,
      bytes,
      offsets,
      row: rowOf(storage.type),
      guessed: guessed || Boolean(event.sampled),
    });
  }
  return patterns;
}

function passesOf({ step }: Site): Step[] {
  const passes: Step[] = [];
  for (; step; step = step.parent) if (step.kind === 'pass') passes.push(step);
  return passes;
}

/** The loop that most directly holds the most waits and barriers. */
function mainloopOf(events: readonly Event[]): Span | undefined {
  const weights = new Map<Span, number>();
  for (const event of events) {
    const blocks =
      event.kind === 'wait' || (event.kind === 'barrier' && event.scope === 'block') || event.kind === 'gate';
    const [loop] = blocks ? passesOf(event.site) : [];
    if (loop) weights.set(loop.at, (weights.get(loop.at) ?? 0) + 1);
  }
  return [...weights].sort((a, b) => b[1] - a[1])[0]?.[0];
}

export function timeline(state: LedgerState): TimelineEntry[] {
  const mainloop = mainloopOf(state.events);
  const retiredBy = placesRetired(state);
  const entries: TimelineEntry[] = [];
  /** The entries since the last wait or barrier, which repeat in unrolled code. */
  const recent = new Map<string, TimelineEntry>();
  let outside: 'before' | 'after' = 'before';
  let last: Step | undefined;
  for (const [index, event] of mainloop ? state.events.entries() : []) {
    if (entries.length >= MAX_ENTRIES) break;
    const step = passesOf(event.site).find(({ at }) => at === mainloop);
    // Only the first run of the mainloop is shown.
    if (step && last && (step.pass ?? 0) < (last.pass ?? 0)) break;
    if (step) [outside, last] = ['after', step];
    const pass = step?.pass ?? outside;
    const hazard = state.involved.has(index + 1);
    const add = (kind: TimelineEntry['kind'], place?: string): void => {
      const key = `${kind} ${place} ${pass}`;
      const known = recent.get(key);
      if (known && (known.hazard || !hazard)) return;
      const entry = { kind, site: event.site, place, pass, hazard };
      if (known) Object.assign(known, entry);
      else recent.set(key, entries[entries.push(entry) - 1]!);
    };
    if (event.kind === 'access' && event.storage.space === 'shared') {
      add(event.writes ? (event.operation?.copy ? 'issue' : 'write') : 'read', placeOf(event));
    } else if (event.kind === 'wait' || (event.kind === 'gate' && event.action === 'wait')) {
      recent.clear();
      const places = retiredBy(event);
      for (const place of places.length ? places : [undefined]) add('wait', place);
    } else if (event.kind === 'barrier' && event.scope === 'block') {
      recent.clear();
      add('barrier');
    }
  }
  return entries;
}
