/** What the editor and the command line both call. */
import { quote } from 'shlex';
import { ToolError } from '../compile/process';
import { Definitions } from '../launch/definitions';
import { draftComment } from '../launch/draft';
import { answersTo, type KernelEntry, kernelEntries, type Kernels } from '../launch/kernels';
import { mistakesOf } from '../launch/mistakes';
import { withSizes } from '../launch/parse';
import { LaunchError, locate } from '../launch/scanner';
import { companion, findKernel, leaderOf, referenceOf, subjectOf } from '../launch/subjects';
import type { RunChoices, RunResponse } from '../protocol/run';
import type { Analysis } from '../workspace/workspace';
import type { Progress } from './build/cached';
import type { Cast } from './candidates';
import { type KernelFile, runCast } from './job';

export interface Which {
  /** A kernel's name, an instantiation or a `host_name`; several where one line makes several kernels. */
  names: string[];
  /** A lens's line, which tells overloads apart. The comment then chooses the instantiation. */
  line?: number;
}

/** Stands for text that comes from outside the comment. */
const NOWHERE = { start: 0, end: 0 };

function kernelFile(analysis: Analysis): KernelFile {
  const { unit, path, skipped } = analysis;
  if (unit) return { ...analysis, unit };
  throw new ToolError('failed', skipped ? `${path} cannot be run, because ${skipped}.` : `${path} holds no GPU code.`);
}

/** The kernels that a file's comments say how to run, apart from those that serve only as references. */
export function runnableKernels(analysis: Analysis): string[] {
  const { entries, comments } = kernelEntries(kernelFile(analysis).unit);
  const own = entries.filter((entry) => entry.comment && !leaderOf(entry, entries));
  const orphans = comments.filter((comment) => !entries.some((entry) => entry.comment === comment));
  // A comment whose `@kernel` names nothing is run too, for the sake of the message.
  return [...own.map(({ name }) => name), ...orphans.flatMap(({ kernel }) => kernel?.text ?? [])];
}

function castOf(
  entry: KernelEntry,
  entries: KernelEntry[],
  name: string,
  choices: RunChoices,
  definitions: Definitions,
): Cast | undefined {
  const found = subjectOf(entry, entries, name);
  if (!found) return undefined;
  const subject = { ...found, comment: withSizes(found.comment, choices.set ?? []) };
  const rivals = (choices.against ?? []).map((rival) => {
    const other = findKernel(entries, rival, NOWHERE);
    return other === entry
      ? { ...subject, name: rival === entry.name ? subject.name : rival }
      : companion(subject, other, rival);
  });
  const [mistake] = mistakesOf(subject, entries, definitions, rivals);
  if (mistake) throw mistake;
  const reference = referenceOf(subject, entries);
  for (const other of [reference, ...rivals]) if (other?.comment.errors[0]) throw other.comment.errors[0];
  return { subject, reference, rivals };
}

function commandFor(
  { unit, settings }: KernelFile,
  kernel: string,
  { set = [], against = [], cache }: RunChoices,
): string {
  const { launcher, device } = settings.run;
  const options = { set, against, cache: cache ?? settings.run.cache, launcher: launcher || undefined, device };
  const flags = Object.entries(options).flatMap(([name, values]) =>
    [values ?? []].flat().flatMap((value) => [`--${name}`, String(value)]),
  );
  const target = unit.target.assumed ? [] : ['--target', unit.target.name];
  return ['wavelint', 'run', unit.path, '--kernel', kernel, ...target, ...flags].map((word) => quote(word)).join(' ');
}

/** Of the kernels that one macro makes, the one that has the comment. */
function choose({ entries, comments }: Kernels, { names, line }: Which): { entry: KernelEntry; name: string } {
  const named = (name: string) => comments.find(({ kernel }) => kernel?.text === name)?.kernel ?? NOWHERE;
  const all = names.map((name) => {
    const here = entries.find((entry) => entry.at.line === line && answersTo(entry, name));
    return { entry: here ?? findKernel(entries, name, named(name)), name };
  });
  const chosen = all.find(({ entry }) => entry.comment) ?? all[0];
  if (!chosen) throw new ToolError('failed', 'No kernel was named.');
  return line === undefined ? chosen : { ...chosen, name: chosen.entry.name };
}

async function respond(analysis: KernelFile, which: Which, choices: RunChoices, job: Progress): Promise<RunResponse> {
  const { unit, report } = analysis;
  const { entries, comments } = kernelEntries(unit);
  const { entry, name } = choose({ entries, comments }, which);
  const definitions = new Definitions(unit);
  const cast = castOf(entry, entries, name, choices, definitions);
  if (!cast) {
    // A comment that stands above the kernel and names no kernel of the file is a slip, and no reason for a second.
    const above = comments.find(
      ({ kernel }) => kernel && entry.at.line - (kernel.origin?.location.endLine ?? 0) === 1,
    )?.kernel;
    if (above) findKernel(entries, above.text, above);
    const trace = analysis.traces.find(({ declaration }) => declaration === entry.declaration);
    return { kind: 'draft', line: entry.at.line, ...draftComment(entry, entries, definitions, trace) };
  }
  const names = [cast.subject, cast.reference, ...cast.rivals].map((subject) => subject?.entry.name);
  const hang = report.findings.find(
    ({ mayHang, kernels }) => mayHang && kernels.some((kernel) => names.includes(kernel.replace(/<.*/s, ''))),
  );
  if (hang && !choices.confirmed) {
    return {
      kind: 'confirm',
      message: `Running \`${entry.name}\` may hang the GPU. Line ${hang.line}: ${hang.message}`,
    };
  }
  const measured = await runCast(analysis, cast, definitions, choices, job);
  const about = {
    path: unit.path,
    kernel: entry.name,
    dialect: unit.target.dialect,
    command: commandFor(analysis, name, choices),
  };
  return { kind: 'report', report: { ...about, ...measured } };
}

/** Whatever keeps the kernel from running is a `ToolError`. A wrong result is a report like any other. */
export async function runKernel(
  analysis: Analysis,
  which: Which,
  choices: RunChoices,
  job: Progress,
): Promise<RunResponse> {
  try {
    return await respond(kernelFile(analysis), which, choices, job);
  } catch (error) {
    if (!(error instanceof LaunchError)) throw error;
    const at = locate(error.range);
    throw new ToolError('failed', at ? `${at.path}:${at.line}:${at.column}: ${error.message}` : error.message);
  }
}
