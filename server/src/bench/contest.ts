/** Checks and times the kernels that solve one problem, on the same buffers. */
import { dirname } from 'node:path';
import { ToolError } from '../compile/process';
import type { RunSettings } from '../config/run';
import { isFloat } from '../launch/elements';
import { evaluate, evaluateCount, type Numeric } from '../launch/evaluate';
import { type Expression, termsOf } from '../launch/expression';
import { isOutput, type Plan, product } from '../launch/plan';
import type { Point } from '../launch/points';
import { LaunchError } from '../launch/scanner';
import type { CacheMode, Check, Device, RunResult } from '../protocol/run';
import type { Progress } from './build/cached';
import type { Candidate, Trial } from './candidates';
import { expectedFromFiles, expectedFromKernel, expectedFromPython } from './check/references';
import { type Standard, verify } from './check/verify';
import { type Launch, placement, type Session } from './gpu/session';
import type { Pin } from './store/pins';
import { ratesOf, type Work } from './timing/peaks';
import { measure } from './timing/sampling';
import { judge } from './timing/statistics';
import { samplerOf, type Support } from './timing/timer';

export interface Arena extends Progress {
  session: Session;
  support: Support;
  device: Device;
  settings: RunSettings;
  cache: CacheMode;
  /** The kernel's file. */
  path: string;
  /** This run makes the pin, so `@check pinned` may go without one. */
  pinning: boolean;
}

interface Entrant {
  result: Pick<RunResult, 'kernel' | 'role' | 'label' | 'sizes' | 'launch'> & { check: Check };
  trial: Trial;
  launch: Launch;
  plan: Plan;
  work: Work;
}

const MAX_SECONDS = 5;

export function sizesOf(point: Point): RunResult['sizes'] {
  return Object.fromEntries(
    [...point].map(([name, value]) => [name, typeof value === 'bigint' ? Number(value) : value]),
  );
}

/** What makes two launches comparable: the same buffers, and the same values for the kernel's scalar parameters. */
export function problemOf({ plan, order }: Candidate): string {
  const buffers = plan.buffers
    .filter(({ role }) => role !== 'scratch')
    .map(({ name, role, scalar, shape }) => [name, role, scalar, shape]);
  const names = order.subject.entry.declaration.parameters.map(({ name }) => name);
  const scalars = Object.entries(sizesOf(order.point)).filter(([name]) => names.includes(name));
  return JSON.stringify([buffers.map(String).sort(), scalars.map(String).sort()]);
}

/** A pinned launch on today's inputs. Its own workspace stays as it was. */
function replanned({ plan }: Pin, { buffers }: Plan): Plan {
  const today = (name: string) => buffers.find((one) => one.name === name && one.role !== 'scratch');
  return { ...plan, buffers: plan.buffers.map((buffer) => today(buffer.name) ?? buffer) };
}

async function standardOf(
  arena: Arena,
  { subject, reference: kernel, point }: Trial,
  pin: Pin | undefined,
): Promise<Standard> {
  const { session, settings, signal } = arena;
  const { plan, scope, order } = subject;
  const check = order.subject.comment.check;
  const number = (expression: Expression | undefined) => {
    const value = expression && Number(evaluate(expression, scope));
    if (expression && Number(value) < 0) throw new LaunchError('A tolerance cannot be negative.', expression);
    return value;
  };
  const tolerance = { rtol: number(check?.rtol), atol: number(check?.atol) };
  const folder = dirname(arena.path);
  const reference = check?.reference;
  if (kernel) {
    const name = kernel.order.instance.text;
    return {
      reference: name,
      tolerance,
      expected: await expectedFromKernel(session, name, kernel.program, kernel.plan, plan),
    };
  }
  if (reference?.kind === 'files') {
    const names = reference.files.map(({ path }) => path.text).join(', ');
    return { reference: names, tolerance, expected: await expectedFromFiles(session, reference, plan, folder) };
  }
  if (reference?.kind === 'python') {
    const python = settings.python || (process.platform === 'win32' ? 'python' : 'python3');
    const expected = await expectedFromPython(session, reference, plan, {
      python,
      folder,
      sizes: sizesOf(point),
      signal,
    });
    return { reference: `${reference.path.text}:${reference.function}`, tolerance, expected };
  }
  if (check && pin) {
    const name = 'the pinned build';
    return {
      reference: name,
      tolerance,
      expected: await expectedFromKernel(session, name, pin.program, replanned(pin, plan), plan),
    };
  }
  if (!check || arena.pinning) return { tolerance, expected: new Map() };
  throw new LaunchError(
    'Nothing is pinned for these sizes on this kind of card. Pin a build that you trust (`--pin`).',
    check.at,
  );
}

/** `@flops` and `@bytes`, which may read what the kernel has just written. */
async function workOf({ memory }: Session, { order, scope }: Candidate, launch: Launch): Promise<Work> {
  const { flops, bytes, unit } = order.subject.comment;
  const read = new Map<string, Numeric>();
  for (const term of [flops, bytes].flatMap((expression) => (expression ? termsOf(expression) : []))) {
    if (term.kind !== 'element') continue;
    const [buffer, index] = [launch.buffers.get(term.buffer.text), evaluateCount(term.index, scope, 0)];
    if (!buffer || index >= product(buffer.shape))
      throw new LaunchError(`\`${term.text}\` lies outside the buffer.`, term);
    const value = (await memory.read(buffer, 'f64', index, 1)).readDoubleLE();
    read.set(`${buffer.name} ${index}`, isFloat(buffer.scalar) ? value || 0 : BigInt(value));
  }
  const amount = (expression: Expression | undefined) =>
    expression &&
    Number(evaluate(expression, { ...scope, element: (buffer, index) => read.get(`${buffer.text} ${index}`) ?? 0 }));
  return { flops: amount(flops), bytes: amount(bytes), unit };
}

function labelOf(who: Candidate, { subject, label }: Trial, kernel: string): string {
  if (who === subject) return label || kernel;
  if (who.order.subject.entry !== subject.order.subject.entry) return kernel;
  return [kernel, label, who.order.instance.text === subject.order.instance.text && '(again)']
    .filter(Boolean)
    .join(' ');
}

async function enter(
  arena: Arena,
  trial: Trial,
  standard: Standard,
  role: RunResult['role'],
  who: Candidate | Pin,
  work?: Work,
): Promise<Entrant> {
  const { session, support } = arena;
  const pinned = 'time' in who;
  const kernel = pinned ? who.kernel : who.order.instance.text.replace(/<>$/, '');
  const plan = pinned ? replanned(who, trial.subject.plan) : who.plan;
  const label = pinned ? `pinned ${who.time.slice(0, 10)}` : labelOf(who, trial, kernel);
  const other = plan.buffers.find((own) =>
    trial.subject.plan.buffers.some((one) => one.name === own.name && one.scalar !== own.scalar),
  );
  if (other && role === 'rival')
    throw new ToolError(
      'failed',
      `\`${kernel}\` takes \`${other.name}\` as ${other.scalar}, so it cannot run on the same buffers.`,
    );
  arena.progress?.(`Checking ${label}`);
  const launch = await session.define(kernel, who.program, plan, placement(session.memory));
  const check = await verify(session, launch, plan, standard, support.evict);
  if (!plan.buffers.some(isOutput)) check.warnings.push('No buffer is marked `out` or `inout`.');
  const { grid, block, cluster, shared } = plan;
  const shape = { grid, block, cluster, sharedBytes: shared, registers: pinned ? undefined : who.facts.registers };
  const result = { kernel, role, label, sizes: sizesOf(pinned ? trial.point : who.order.point), launch: shape, check };
  return { result, trial, launch, plan, work: work ?? (await workOf(session, trial.subject, launch)) };
}

/** Each result comes with the trial that it belongs to. */
export async function contest(
  arena: Arena,
  trials: Trial[],
  pin: Pin | undefined,
): Promise<{ trial: Trial; result: RunResult }[]> {
  const { session, support, device, settings, cache } = arena;
  const entrants: Entrant[] = [];
  const met = new Set<string>();
  for (const trial of trials) {
    arena.progress?.(`Running the reference${trial.label && ` for ${trial.label}`}`);
    const standard = await standardOf(arena, trial, pin);
    const subject = await enter(arena, trial, standard, 'subject', trial.subject);
    entrants.push(subject);
    // A rival that the sweep leaves alone is timed once.
    for (const [index, rival] of trial.rivals.entries()) {
      const key = JSON.stringify([
        index,
        rival.order.instance.text,
        rival.plan,
        rival.order.subject.entry === trial.subject.order.subject.entry && trial.label,
      ]);
      if (!met.has(key)) entrants.push(await enter(arena, trial, standard, 'rival', rival, subject.work));
      met.add(key);
    }
    if (pin && trial === trials[0]) entrants.push(await enter(arena, trial, standard, 'pinned', pin, subject.work));
  }

  arena.progress?.(entrants.length > 1 ? `Timing ${entrants.length} kernels in alternation` : 'Timing');
  const coarse = device.architecture.startsWith('apple') && cache === 'hot';
  const timings = await measure(
    samplerOf(
      session,
      entrants.map(({ launch }) => launch),
      support,
      cache,
    ),
    {
      maxSeconds: settings.maxTime ?? MAX_SECONDS,
      megahertz: device.megahertz,
      batches: entrants.map(({ plan }) => coarse && plan.buffers.every(({ role }) => role === 'in' || role === 'out')),
      dithers: device.architecture.startsWith('sm_'),
      now: () => performance.now(),
    },
  );
  await session.memory.releaseAll();

  const results = entrants.map(({ result, trial, plan, work }, index) => {
    const timing = timings[index] as (typeof timings)[number];
    const whole: RunResult = {
      ...result,
      timing,
      rates: ratesOf(work, plan, timing.median, device, settings),
      comparisons: [],
      history: [],
    };
    return { trial, result: whole };
  });
  compareAll(results.map(({ result }) => result));
  return results;
}

/** Nothing is faster or slower than a wrong result. */
function compareAll(results: RunResult[]): void {
  const right = results.filter(({ check }) => check.verdict !== 'failed');
  const subjects = right.filter(({ role }) => role === 'subject');
  const [fastest] = subjects.toSorted((a, b) => a.timing.median - b.timing.median);
  for (const subject of subjects) {
    for (const other of right.filter((one) => one !== subject && (one.role !== 'subject' || one === fastest))) {
      const kind = other.role === 'subject' ? 'sweep' : other.role === 'rival' ? 'kernel' : 'pinned';
      const against = other.role === 'pinned' ? 'the pinned build' : other.label;
      subject.comparisons.push({ kind, against, ...judge(subject.timing, other.timing, 'alternated') });
    }
  }
}
