/** Finds a block shape that a kernel could have been written for, when nothing states one. */
import type { Sample } from '../interpret/sample';
import type { Shape } from '../values/masks';
import type { Run, Runner } from './run';
import { runFitted } from './sizes';

/** What is stated about the block: some of its axes, or only the most threads that it may have. */
export interface Stated {
  axes?: (number | undefined)[];
  limit?: number;
}

const FLAT: Shape[] = [128, 256, 64, 512, 1024].map((threads) => [threads, 1, 1]);

function planar(wave: number): Shape[] {
  return [
    [wave, 4, 1],
    [16, 16, 1],
    [wave, 8, 1],
    [32, 32, 1],
    [wave, 2, 1],
    [8, 8, 1],
    [wave, 16, 1],
  ];
}

const threadsOf = ([x, y, z]: Shape): number => x * y * z;

function candidates({ axes, limit }: Stated, twoDimensions: boolean, wave: number): Shape[] {
  let all = twoDimensions ? [...planar(wave), ...FLAT] : FLAT;
  if (limit) {
    const full = twoDimensions
      ? [wave, 16, 32, 64, 8].filter((x) => limit % x === 0).map((x): Shape => [x, limit / x, 1])
      : [];
    all = [...full, [limit, 1, 1], ...all.filter((shape) => threadsOf(shape) < limit)];
  } else all = all.filter((shape) => threadsOf(shape) > wave);
  if (axes) all = all.map((shape) => shape.map((length, axis) => axes[axis] ?? length) as Shape);
  const distinct = new Map(all.filter((shape) => threadsOf(shape) <= 1024).map((shape) => [shape.join(), shape]));
  return [...distinct.values()];
}

/** 0 for a run with no sign of a wrong block size. */
export function misfitOf({ ledger, stopped, machine }: Run): number {
  const hazards = [...ledger.witnesses.values()].map(({ hazard }) => hazard);
  const { outOfBounds, duplicates, unwritten } = ledger.misfit;
  const hangs = hazards.some((hazard) => hazard.kind === 'barrier-fault' && hazard.fault === 'deadlock');
  return (
    (stopped || machine.rejected ? 8 : 0) + (outOfBounds || hangs ? 4 : 0) + (duplicates ? 2 : 0) + (unwritten ? 1 : 0)
  );
}

export interface Fit {
  /** The runs of the shapes that fit best, the likeliest first. */
  runs: Run[];
  /** The shape is the one that was stated. */
  certain: boolean;
  /** A run with one wave that fits as well as those with more. */
  oneWave?: Run;
}

const MAX_CONFIRMATIONS = 3;

export function fitShape(runner: Runner, stated: Stated, sample: Sample): Fit {
  const wave = runner.program.unit.target.waveSize;
  if (stated.axes?.every((length) => length !== undefined))
    return { runs: [runFitted(runner, stated.axes as Shape, sample)], certain: true };
  const [likeliest = [wave, 1, 1] as Shape] = candidates(stated, false, wave);
  const first = runFitted(runner, likeliest, sample);
  const { usesHighDimension, events } = first.machine;
  const alarmed = (run: Run): boolean => run.ledger.witnesses.size > 0;
  const bounded = stated.limit !== undefined && !stated.axes;
  if (
    !events.some((event) => event.kind !== 'access' || event.storage.space === 'shared' || !event.writes) ||
    (bounded && !usesHighDimension && !first.ledger.misfit.outOfBounds)
  )
    return { runs: [first], certain: bounded };

  if (!misfitOf(first) && !alarmed(first) && first.machine.shared.length) return { runs: [first], certain: false };
  let best: Run[] = [];
  let tooLarge = Infinity;
  for (const shape of candidates(stated, usesHighDimension && misfitOf(first) > 0, wave)) {
    if (best.length && !runner.mayExplore) break;
    if (shape[1] === 1 && shape[0] > tooLarge) continue;
    const run = shape.join() === likeliest.join() ? first : runFitted(runner, shape, first.machine.sample, 1);
    const { duplicates, outOfBounds } = run.ledger.misfit;
    if (shape[1] === 1 && (duplicates || outOfBounds) && best.length) tooLarge = Math.min(tooLarge, shape[0]);
    const lead = best[0] ? misfitOf(best[0]) - misfitOf(run) : 1;
    if (lead > 0) best = [run];
    else if (lead === 0) best.push(run);
    if (misfitOf(best[0]!) === 0 && (!best.every(alarmed) || best.length >= MAX_CONFIRMATIONS)) break;
  }
  const [chosen = first] = best;
  if (!alarmed(chosen) || stated.axes || !runner.mayExplore)
    return { runs: best.length ? best : [first], certain: false };
  const oneWave = runFitted(runner, [wave, 1, 1], chosen.machine.sample, 1);
  // A race can pass for a read of unwritten memory, so that alone does not speak for one wave.
  const [single, several] = [misfitOf(oneWave), misfitOf(chosen)];
  if (single >> 1 < several >> 1) return { runs: [oneWave], certain: false };
  return { runs: best, certain: false, oneWave: single <= several ? oneWave : undefined };
}
