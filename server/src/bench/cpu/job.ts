/** One run on the CPU. */
import { Placer } from '../../compile/placement';
import { ToolError } from '../../compile/process';
import type { Definitions } from '../../launch/definitions';
import { smallerSizes } from '../../launch/smaller';
import type { Device, RunChoices } from '../../protocol/run';
import { applyRuleSettings } from '../../rules/findings';
import { kernelTrap } from '../../rules/catalogue/kernel-trap';
import type { Progress } from '../build/cached';
import { type Cast, compileAll, type Wanted, wantedOf } from '../candidates';
import { kernelBuild, type KernelFile, type Measured, runAll, runnable, sessionOn, stoppable } from '../job';
import { MOST_BYTES } from './buffers';
import { cpuBackend } from './build';
import { CpuRunner } from './runner';

const NO_TIME = 'A run on the CPU gives no time, so it can neither be pinned nor held to a baseline.';

/** `recast` gives the kernels with these sizes set. `noGpu` is why the CPU is used, if nobody asked for it. */
export async function runOnCpu(
  analysis: KernelFile,
  recast: (set: string[]) => Cast,
  definitions: Definitions,
  choices: RunChoices,
  job: Progress,
  noGpu: string | undefined,
): Promise<Measured> {
  const { target, path } = analysis.unit;
  if (target.dialect === 'metal') throw new ToolError('failed', 'Only CUDA and HIP kernels run on the CPU.');
  if (choices.pin || choices.needsTime) throw new ToolError('failed', noGpu ? `${noGpu}\n${NO_TIME}` : NO_TIME);
  const { set = [] } = choices;
  const { comment, entry } = recast(set).subject;
  const smaller = smallerSizes(comment, definitions.reader(entry.declaration));
  const sizes = smaller.map(({ name, to }) => `${name}=${to}`);
  const cast = recast([...set, ...sizes]);
  const all = wantedOf(cast, definitions);
  const wanted = runnable<Wanted>(all);

  const { over, signal } = stoppable(job);
  const build = kernelBuild(analysis);
  const backend = cpuBackend(build, definitions, { ...job, signal });
  const { name: architecture, sharedLimit } = target;
  const device: Device = {
    name: `the CPU (as ${architecture})`,
    architecture,
    driver: '',
    memoryBytes: MOST_BYTES,
    sharedLimit,
  };
  const runner = new CpuRunner({
    ...job,
    signal,
    target,
    path,
    placer: new Placer(build.texts, (file) => file),
    hostProgram: () => backend.hostProgram(),
    shown: (findings) => applyRuleSettings(findings, (file) => build.texts.get(file) ?? '', analysis.settings),
  });
  job.progress?.(`Compiling for ${architecture}`);
  const compiling = wanted.map(({ orders }) => compileAll(backend, orders, device).catch(() => {}));
  try {
    const open = { ...job, signal, session: sessionOn(runner, analysis), support: undefined, device };
    const measured = await runAll(analysis, cast, all, backend, choices, open);
    const originals = smaller.map(({ name, from }) => `${name}=${from}`).join(' ');
    const trap = measured.results
      .flatMap(({ check }) => check.findings ?? [])
      .filter(({ severity }) => severity === 'error');
    if (sizes.length > 0 && trap.length > 0 && trap.every(({ rule }) => rule === kernelTrap.id)) {
      const remedy = 'If it does not support them, say which it does with `@require`, or choose some with `--set`.';
      throw new ToolError(
        'failed',
        `${trap[0]!.path}:${trap[0]!.line}: ${trap[0]!.message} The CPU ran it with ${sizes.join(' ')}. ${remedy}`,
      );
    }
    const notes = [
      noGpu && `It ran on the CPU, which checks and gives no time. ${noGpu.split('\n')[0]}`,
      sizes.length > 0 &&
        `For the CPU, ${originals} became ${sizes.join(' ')}. \`--set\` keeps a size, and \`@require\` says which the kernel supports.`,
    ].filter((note) => typeof note === 'string');
    return { ...measured, notes: [...notes, ...measured.notes], output: runner.output };
  } finally {
    over.abort();
    await Promise.all([runner.close(), ...compiling]);
  }
}
