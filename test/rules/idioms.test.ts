/**
 * Kernels as people write them, most with no stated block size. In fixtures/*.txt each starts with
 * `=== name | target | rule`; `-` lines are in the faulty version only, and `+` lines in the correct one.
 * With no rule, there is only a correct version.
 */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { lint } from '../support/check';
import { applyEveryFix, compileFixes, keepForCompiling, versionOf } from './fixture';

const folder = join(__dirname, 'fixtures');
const idioms = readdirSync(folder).flatMap((file) =>
  readFileSync(join(folder, file), 'utf8')
    .split(/^=== /m)
    .slice(1)
    .map((section) => {
      const [name, target, rule] = section.split('\n', 1)[0].split(' | ');
      const head = target.startsWith('metal') ? '#include <metal_stdlib>\nusing namespace metal;' : '';
      return { name, target, rule, code: section.replace(/.*/, head) };
    }),
);

async function alarmsIn(target: string, code: string) {
  const { findings, kernels } = (await lint(target, code)).report;
  const alarms = findings.filter(({ severity, rule }) => severity !== 'information' || rule === 'internal-error');
  const told = [
    ...alarms.map((one) => `${one.line} ${one.severity} ${one.rule} ${one.message}`),
    ...kernels.flatMap((one) => one.reasons),
  ];
  return { alarms, told: told.join('\n') };
}

test.for(idioms)('correct: $name', async ({ target, code }) => {
  const { told } = await alarmsIn(target, versionOf(code, '-'));
  expect(told, told).toBe('');
  keepForCompiling(target, versionOf(code, '-'));
});

test.for(idioms.filter(({ rule }) => rule))('faulty: $name', async ({ target, rule, code }) => {
  const { alarms, told } = await alarmsIn(target, versionOf(code, '+'));
  expect(
    alarms.map((one) => one.rule),
    told,
  ).toEqual([rule]);
  await applyEveryFix(target, versionOf(code, '+'), alarms);
});

compileFixes(...new Set(idioms.map(({ target }) => target).filter((target) => !target.startsWith('metal'))));
