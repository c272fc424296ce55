/** One run, from the analysis of a file to the report. One runner process serves all of it. */
import { setMaxListeners } from 'node:events';
import { dirname, join } from 'node:path';
import { split } from 'shlex';
import { z } from 'zod';
import { buildOf } from '../compile/build';
import { withoutHostCode } from '../compile/host-code';
import { ToolError } from '../compile/process';
import { cacheFolder } from '../compile/scratch';
import type { RunSettings } from '../config/run';
import type { Definitions } from '../launch/definitions';
import type { Device, RunChoices, RunReport, RunResult } from '../protocol/run';
import type { Analysis } from '../workspace/workspace';
import type { Backend } from './build/backend';
import type { Progress } from './build/cached';
import { metalBackend } from './build/metal';
import { nativeBackend } from './build/native';
import {
  type Cast,
  compileAll,
  prepare,
  type Refused,
  sweptNames,
  type Trial,
  type Wanted,
  wantedOf,
} from './candidates';
import { type Arena, contest, problemOf } from './contest';
import { Memory } from './gpu/memory';
import { Runner } from './gpu/runner';
import { Session } from './gpu/session';
import { appendHistory } from './store/history';
import { pinPath, readPin, writePin } from './store/pins';
import { keyOf, noting, readRecord, writeRecord } from './store/records';
import { judge } from './timing/statistics';
import { loadSupport } from './timing/timer';

export type KernelFile = Analysis & Required<Pick<Analysis, 'unit'>>;

export type Measured = Pick<
  RunReport,
  'time' | 'device' | 'cache' | 'swept' | 'results' | 'skipped' | 'notes' | 'output'
>;

const TIMEOUT_SECONDS = 30;
const deviceSchema = z.object({
  name: z.string(),
  architecture: z.string(),
  driver: z.string(),
  memoryBytes: z.number(),
  sharedLimit: z.number(),
});

function launcherOf({ launcher = '' }: RunSettings): string[] {
  try {
    return split(launcher);
  } catch (error) {
    throw new ToolError(
      'failed',
      `The launcher \`${launcher}\` cannot be split into words: ${(error as Error).message}.`,
    );
  }
}

function backendOf(analysis: KernelFile, definitions: Definitions, job: Progress): Backend {
  const whole = buildOf(analysis);
  if (whole.target.dialect === 'metal') return metalBackend(whole, definitions, job);
  return nativeBackend({ ...whole, ...withoutHostCode(analysis.unit, whole) }, definitions, job);
}

/** With nothing left to run, the first reason is the run's failure. */
function runnable<Item extends object>(all: (Item | Refused)[]): Item[] {
  const items = all.filter((item): item is Item => !('error' in item));
  if (items.length === 0) throw (all[0] as Refused).error;
  return items;
}

function record(arena: Arena, cast: Cast, trial: Trial, result: RunResult, time: string, notes: string[]): void {
  const { median, q1, q3, uncertainty } = result.timing;
  const key = keyOf(
    arena.path,
    cast.subject.entry.name,
    arena.device.name,
    arena.cache,
    problemOf(trial.subject),
    trial.label,
  );
  result.history = appendHistory(key, { time, median, q1, q3, uncertainty, verdict: result.check.verdict }, notes);
  const last = result.history.findLast(({ verdict }) => verdict !== 'failed');
  if (last && result.check.verdict !== 'failed') {
    result.comparisons.push({ kind: 'history', against: 'the last run', ...judge(result.timing, last, 'apart') });
  }
}

async function runTrials(
  arena: Arena,
  cast: Cast,
  trials: Trial[],
  time: string,
  notes: string[],
): Promise<RunResult[]> {
  const results: RunResult[] = [];
  for (const problem of new Set(trials.map(({ subject }) => problemOf(subject)))) {
    const path = pinPath(arena.path, arena.settings.pins, cast.subject.entry.name, arena.device.architecture + problem);
    const needed = cast.subject.comment.check?.reference.kind === 'pinned';
    // Pinning anew is how a change of the outputs is accepted, so the old pin has no say.
    const pin = arena.pinning ? undefined : needed ? readPin(path) : noting(notes, () => readPin(path));
    const entered = await contest(
      arena,
      trials.filter(({ subject }) => problemOf(subject) === problem),
      pin,
    );
    const subjects = entered.filter(({ result }) => result.role === 'subject');
    for (const { trial, result } of subjects) record(arena, cast, trial, result, time, notes);
    results.push(...entered.map(({ result }) => result));
    if (!arena.pinning) continue;
    const [best] = subjects
      .filter(({ result }) => result.check.verdict !== 'failed')
      .sort((a, b) => a.result.timing.median - b.result.timing.median);
    if (best)
      writePin(path, {
        time,
        kernel: best.result.kernel,
        program: best.trial.subject.program,
        plan: best.trial.subject.plan,
      });
    notes.push(best ? `${best.result.label} is now pinned as the baseline.` : 'A wrong result is not pinned.');
  }
  return results;
}

export async function runCast(
  analysis: KernelFile,
  cast: Cast,
  definitions: Definitions,
  choices: RunChoices,
  job: Progress,
): Promise<Measured> {
  const { path, target } = analysis.unit;
  const settings = analysis.settings.run;
  const launcher = launcherOf(settings);
  const all = wantedOf(cast, definitions);
  const wanted = runnable<Wanted>(all);
  // Compilers that are still at work when the run fails are stopped with it.
  const over = new AbortController();
  const signal = job.signal ? AbortSignal.any([job.signal, over.signal]) : over.signal;
  setMaxListeners(0, signal);
  const backend = backendOf(analysis, definitions, { ...job, signal });
  const compiling: Promise<unknown>[] = [];
  const compileFor = (device: Device) => {
    for (const { orders } of wanted) compiling.push(compileAll(backend, orders, device).catch(() => {}));
  };
  const runner = new Runner(await backend.runner(), launcher, signal);
  try {
    // The card is most likely the one of last time, so compiling need not wait for the driver to start.
    const lastDevice = join(cacheFolder('devices'), `${keyOf(target.dialect, launcher, settings.device)}.json`);
    const guess = noting([], () => readRecord(lastDevice, deviceSchema));
    if (guess) compileFor(guess);
    job.progress?.(launcher.length > 0 ? `Waiting for ${launcher[0]}` : 'Opening the GPU');
    const { device } = await runner.ask<{ device: Device }>(
      { doing: 'opening the GPU' },
      'device',
      settings.device ?? 0,
    );
    if (guess?.architecture !== device.architecture) noting([], () => writeRecord(lastDevice, device));
    job.progress?.(`Compiling for ${device.name}`);
    compileFor(device);
    const session = new Session(runner, new Memory(runner, dirname(path)), settings.timeout ?? TIMEOUT_SECONDS);
    const [image] = await Promise.all([backend.support(device), runner.ask({ doing: 'opening the GPU' }, 'start')]);
    const support = await loadSupport(session, { image }, device);
    const prepared: (Trial | Refused)[] = [];
    for (const one of all) prepared.push('error' in one ? one : await prepare(one, cast, backend, session, device));

    const cache = choices.cache ?? settings.cache ?? 'cold';
    const arena = { ...job, signal, session, support, device, settings, cache, path, pinning: choices.pin ?? false };
    const [time, notes] = [new Date().toISOString(), [] as string[]];
    const results = await runTrials(arena, cast, runnable<Trial>(prepared), time, notes);
    const skipped = prepared.flatMap((one) =>
      'error' in one ? [{ label: one.label, reason: one.error.message }] : [],
    );
    return {
      time,
      device,
      cache,
      swept: sweptNames(cast.subject),
      results,
      skipped,
      notes: [...new Set(notes)],
      output: runner.output,
    };
  } catch (error) {
    over.abort();
    await Promise.all([runner.close(), ...compiling]);
    throw error;
  } finally {
    // A result need not wait for the driver to take its context down.
    over.abort();
    void runner.close();
  }
}
