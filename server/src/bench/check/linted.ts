/** A race can give right numbers a thousand times, so what the linter knows of a kernel is part of its verdict. */
import { basename } from 'node:path';
import { answersTo, type KernelEntry } from '../../launch/kernels';
import type { Finding } from '../../protocol/findings';
import type { Check } from '../../protocol/run';

/** A launch that started has met the real card's limits, whatever target and sizes the linter took. */
const SETTLED_BY_LAUNCH = new Set(['shared-memory-limit', 'block-size-limit']);

const lineOf = ({ path, line }: Finding) => `${basename(path)}:${line}`;

/** Only numbers and truth values tell two instantiations apart for sure, since a type has many spellings. */
function mayBe(instance: string, traced: readonly string[]): boolean {
  const valueOf = (text = '') => (text === 'true' ? 1 : text === 'false' ? 0 : Number.parseInt(text));
  const own = /<([^<>()]*)>$/.exec(instance)?.[1]!.split(',') ?? [];
  return own.every((text, at) => !(Math.abs(valueOf(text.trim()) - valueOf(traced[at])) > 0));
}

export const isSameFault = (a: Finding, b: Finding) => a.rule === b.rule && a.path === b.path && a.line === b.line;

/** `instance` is the instantiation that ran. An error in only others of its template is a warning. */
export function withLint(check: Check, all: readonly Finding[], entry: KernelEntry, instance: string): Check {
  const seen = check.findings ?? [];
  const findings = all.flatMap((finding): Finding[] => {
    const { kernels, severity, rule } = finding;
    if (
      !kernels.some((kernel) => answersTo(entry, kernel)) ||
      severity === 'information' ||
      SETTLED_BY_LAUNCH.has(rule)
    )
      return [];
    if (seen.some((one) => isSameFault(one, finding))) return [];
    const ran = finding.instances?.some((traced) => mayBe(instance, traced)) ?? true;
    return [{ ...finding, fixes: [], severity: ran ? severity : 'warning' }];
  });
  const error = findings.find(({ severity }) => severity === 'error');
  const suspect = [...seen, ...findings].find(({ rule }) => /race|wait|in-use|in-flight|fence/.test(rule));
  const where = suspect ? ` The likely line is ${lineOf(suspect)}.` : '';
  const named = (text: string) => (text.startsWith('Repeated runs differ') ? text + where : text);
  const fault = error ? [`The linter finds \`${error.rule}\` at ${lineOf(error)}, whatever this run's numbers.`] : [];
  return {
    ...check,
    ...(error && { verdict: 'failed', inconclusive: undefined }),
    problems: [...check.problems.map(named), ...fault],
    warnings: check.warnings.map(named),
    ...(findings.length > 0 && { findings: [...seen, ...findings] }),
  };
}
