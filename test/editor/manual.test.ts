import { spawnSync } from 'node:child_process';
import { expect, test } from 'vitest';
import { parseAmdAsm } from '../../server/src/targets/amd-asm';
import { describeAmd } from '../../server/src/targets/amd-instructions';
import { TARGETS } from '../../server/src/targets/architectures';
import { AMD_INSTRUCTIONS } from '../../server/src/targets/manual/amd';
import { needTool } from '../support/tools';

/** An operand for each name that the manual's forms use. */
function operandFor(label, words) {
  const range = (file, first, count) => (count > 1 ? `${file}[${first}:${first + count - 1}]` : `${file}${first}`);
  const operands = {
    vdst: range('v', 8, words),
    vdst2: range('v', 8, 2 * words),
    vdata: range('v', 8, words),
    sdst: range('s', 16, words),
    vaddr: 'v0',
    vaddr64: 'v[2:3]',
    sbase: 's[0:1]',
    resource: 's[4:7]',
    soffset: 's8',
    saddr: 'off',
    voffset: 'off',
    null: 'null',
    barrier: '-1',
  };
  return operands[label] ?? '0';
}

test.for(TARGETS.filter(({ family }) => family))(
  'the assembler for $name takes exactly the instructions that the manual says it has',
  (target, context) => {
    const listed = AMD_INSTRUCTIONS.flatMap((entry) =>
      entry.names.map((name) => {
        const words = Math.ceil((describeAmd(parseAmdAsm(name)[0], target.family).bytes ?? 4) / 4);
        const operands = (entry.forms?.[0] ?? []).map(({ label }) => operandFor(label, words));
        return { line: `${name} ${operands.join(', ')}`, has: entry.available.has(target) };
      }),
    );
    const flags = [
      '-x',
      'assembler',
      '--target=amdgcn-amd-amdhsa',
      `-mcpu=${target.name}`,
      '-c',
      '-o',
      '/dev/null',
      '-',
    ];
    const input = listed.map(({ line }) => line).join('\n');
    const { stderr } = spawnSync(needTool(context, 'clang-22'), flags, { input, encoding: 'utf8' });
    const refused = [...stderr.matchAll(/:(\d+):\d+: error/g)].map(([, line]) => listed[line - 1].line);
    expect(refused).toEqual(listed.filter(({ has }) => !has).map(({ line }) => line));
  },
);
