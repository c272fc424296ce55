/** Fits the sampled inputs to a kernel's loops: long enough to wrap a pipeline, and no longer. */
import { Effect } from '../../targets/builtin-effects';
import type { LoopRecord, Sample } from '../interpret/sample';
import type { Shape } from '../values/masks';
import type { Input } from '../values/taint';
import type { Budget, Run, Runner } from './run';

/** The inputs that were raised, with their values and a loop's length before. */
type Grown = Map<string, { value: number; trips: number }>;

const MAX_PROBES = 5;
const MAX_INPUT = 2 ** 14;

/** Tiles for a loop with copies in flight, for one that holds another such loop, and for any other. */
function tilesWanted({ effects, outer }: LoopRecord, { tiles }: Budget): number {
  return outer ? 2 : effects & Effect.ASYNC ? tiles : 4;
}

const nearestPower = (value: number): number => 2 ** Math.round(Math.log2(Math.max(1, value)));

const bounds = ({ role }: Input): boolean => role === 'size' || role === 'data';

/** Raises one input after another, and takes back each that did not make the loop longer, as a divisor does not. */
function lengthen(
  { inputs, trips }: LoopRecord,
  wanted: number,
  sample: Sample,
  grown: Grown,
  changes: Map<string, number>,
): void {
  for (const input of inputs.filter(
    (one) => (bounds(one) || (trips === 1 && one.role === 'option')) && !changes.has(one.name),
  )) {
    const tried = grown.get(input.name);
    const value = sample.valueOf(input);
    if (tried && trips <= tried.trips && value !== tried.value) changes.set(input.name, tried.value);
    if (tried || value * wanted > MAX_INPUT * trips) continue;
    grown.set(input.name, { value, trips });
    return void changes.set(input.name, value * nearestPower(wanted / trips));
  }
}

function refit({ budget }: Runner, run: Run, shrunk: Set<string>, grown: Grown): Map<string, number> {
  const { sample, coverage } = run.machine;
  const changes = new Map<string, number>();
  for (const loop of [...coverage.loops.values()].sort((a, b) => Number(b.cut) - Number(a.cut))) {
    const wanted = tilesWanted(loop, budget);
    const sizes = loop.inputs.filter(bounds);
    const stride = loop.inputs.find(({ role }) => role === 'grid');
    if (loop.cut) {
      const factor = Math.max(2, nearestPower(loop.trips / wanted));
      const large = stride ? [] : sizes.filter((input) => sample.valueOf(input) > 1);
      if (stride) changes.set(stride.name, sample.valueOf(stride) * factor);
      for (const input of large) {
        const value = Math.max(
          1,
          Math.floor(
            sample.valueOf(input) / nearestPower(factor ** (1 / large.length) * Math.SQRT2 ** Number(large.length > 1)),
          ),
        );
        changes.set(input.name, Math.min(value, changes.get(input.name) ?? value));
        shrunk.add(input.name);
      }
    } else if (loop.effects & Effect.SYNC && loop.trips > 0 && loop.trips <= wanted / 2) {
      if (!sizes.some(({ name }) => shrunk.has(name))) lengthen(loop, wanted, sample, grown, changes);
    }
  }
  return changes;
}

/** Runs until the loops have their lengths, and gives the run that has no loop cut short. */
export function runFitted(runner: Runner, shape: Shape, start: Sample, probes = MAX_PROBES): Run {
  const shrunk = new Set<string>();
  const grown: Grown = new Map();
  let sample = start.with({ probing: true });
  for (let probe = 1; ; probe++) {
    const run = runner.run(shape, sample);
    const cut = [...run.machine.coverage.loops.values()].some((loop) => loop.cut);
    const changes = refit(runner, run, shrunk, grown);
    // An input that emptied the loop is taken back too.
    for (const [name, { value }] of grown) {
      const seen = [...run.machine.coverage.loops.values()].some(({ inputs }) =>
        inputs.some((input) => input.name === name),
      );
      if (!seen && sample.values.get(name) !== value) changes.set(name, value);
    }
    if (run.stopped || (!cut && (!changes.size || probe >= probes))) return run;
    sample = sample.with({ values: changes, probing: changes.size > 0 && probe < probes });
  }
}

/** The inputs that bound a synchronising loop, set for so many tiles. Empty when there is no such loop. */
export function forTiles({ budget }: Runner, run: Run, tiles: number, effects: number): Map<string, number> {
  const { sample, coverage } = run.machine;
  const values = new Map<string, number>();
  for (const loop of coverage.loops.values()) {
    const [input, other] = loop.inputs.filter(bounds);
    if (!input || other || !(loop.effects & effects) || loop.outer) continue;
    const tile = sample.valueOf(input) / Math.max(tilesWanted(loop, budget), nearestPower(loop.trips));
    if (Number.isInteger(tile)) values.set(input.name, tile * tiles);
  }
  return values;
}
