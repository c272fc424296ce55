/**
 * Runs the scalar unit on sample arguments. A loop's last pass skips its prefetch by one test and leaves by another,
 * and only numbers show that the two go together.
 */
import type { Sample } from './feasible';
import { isActive, survey, type Code } from './flow';
import type { Graph } from './graph';
import type { Step } from './steps';

/** Flags, small trip counts, and sizes that are and are not whole tiles. */
const VALUES = [3, 2, 1, 0, 4, 7, 64, 97, 256, 1024];
const SMALL = 6;
const SAMPLES: Sample[] = [
  ...VALUES.slice(0, SMALL).map((value) => () => value),
  ...VALUES.slice(0, SMALL).map((_, turn) => (word: number) => VALUES[(word + turn) % SMALL]!),
  ...VALUES.slice(SMALL).map((value) => () => value),
];
/** How many samples must issue a load before their silence counts. */
const ENOUGH = 4;
/** A loop whose bound is not computed by the scalar unit overflows every sample. */
const MAX_OVERFLOWS = 3;

/** The loads that samples issue, and that none of them touches early. */
export function unreached(code: Code, unfold: (sample: Sample) => Graph | undefined, loads: Step[]): Step[] {
  const issued = new Map(loads.map((load) => [load, 0]));
  let overflows = 0;
  for (const sample of SAMPLES) {
    if (!issued.size || overflows > MAX_OVERFLOWS) break;
    const graph = unfold(sample);
    if (!graph) {
      overflows++;
      continue;
    }
    const { touches } = survey({ ...code, graph });
    for (const [load, count] of issued) {
      const runs = graph.some((block) => block.start <= load.index && load.index < block.end && isActive(load, block));
      if (touches.has(load)) issued.delete(load);
      else if (runs) issued.set(load, count + 1);
    }
  }
  return loads.filter((load) => (issued.get(load) ?? 0) >= ENOUGH);
}
