/** Lints a few lines of source, and compares the findings with the marks in them. */
import { expect } from 'vitest';
import type { Finding } from '../../server/src/protocol/findings';
import { findingsOf, type RuleSettings } from '../../server/src/rules/findings';
import { traceUnit } from '../../server/src/trace/explore/unit';
import { summariseKernels } from '../../server/src/workspace/summaries';
import { unitOf } from './units';

export interface CheckOptions {
  /** Information is ignored, except from these rules and from those that a mark names. */
  rules?: string[];
  /** By the name that includes them. */
  headers?: Record<string, string>;
  settings?: RuleSettings;
}

const MARK = /[ \t]*\/\/ *(\^ *)?(error|warning|information) ([a-z][a-z\d-]*)(?:: (.*))?$/;

/** `target` is a target's name, or a dialect for its assumed target. */
export async function lint(target: string, source: string, headers?: Record<string, string>, settings?: RuleSettings) {
  const unit = unitOf(source, target, { headers });
  const traces = traceUnit(unit, { depth: 'full', cancelled: () => false });
  const report = { kernels: summariseKernels(unit, traces), findings: findingsOf(unit, traces, settings) };
  return { unit, traces, report };
}

/** Keeps the line numbers. */
export function withoutMarks(source: string) {
  return source.replace(new RegExp(MARK, 'gm'), '');
}

/**
 * A mark is `// error rule-id` at the end of the finding's first line, or `// ^ error rule-id` under it, with the
 * caret inside its range. `: words` after the id must occur in the message. Any finding with no mark fails.
 */
export async function check(target: string, source: string, { rules = [], headers, settings }: CheckOptions = {}) {
  let codeLine = 0;
  const marks = source.split('\n').flatMap((text, index) => {
    const [, caret, severity, rule, words = ''] = MARK.exec(text) ?? [];
    if (!caret) codeLine = index + 1;
    return rule ? [{ line: codeLine, column: caret ? text.indexOf('^') + 1 : undefined, severity, rule, words }] : [];
  });
  const { report } = await lint(target, withoutMarks(source), headers, settings);
  const shown = new Set([...rules, ...marks.map(({ rule }) => rule), 'internal-error']);
  const findings = report.findings.filter(({ rule, severity }) => severity !== 'information' || shown.has(rule));

  const fits = (mark: (typeof marks)[number], found: Finding) =>
    mark.line === found.line &&
    mark.severity === found.severity &&
    mark.rule === found.rule &&
    found.message.includes(mark.words) &&
    (!mark.column || (mark.column >= found.column && (found.endLine > found.line || mark.column < found.endColumn)));
  const unmet = new Set(marks);
  const unmarked = findings.filter((found) => !unmet.delete([...unmet].find((mark) => fits(mark, found))!));
  const problems = [
    ...[...unmet].map(({ line, severity, rule, words }) => `missing ${line} ${severity} ${rule} ${words}`),
    ...unmarked.map((one) => `unmarked ${one.line}:${one.column} ${one.severity} ${one.rule} ${one.message}`),
  ];
  const reasons = report.kernels.flatMap((kernel) => kernel.reasons.map((reason) => `partly checked: ${reason}`));
  expect(problems.length, [...problems, ...reasons, ''].join('\n')).toBe(0);
  return findings;
}
