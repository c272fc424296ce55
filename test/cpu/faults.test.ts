import { existsSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { need } from '../support/tools';
import { compiled, kernelsOf } from './compiled';

const FIXTURES = [
  ['faults.h', 'sm_90a'],
  ['faults.h', 'gfx942'],
  ['faults.h', 'gfx1201'],
  ['faults.h', 'gfx90a', "ROCm's headers"],
  ['faults.cu', 'sm_90a'],
  ['faults.hip', 'gfx942'],
];

const ROCM = ['--rocm-path=/usr', '-D__AMDGCN_WAVEFRONT_SIZE=64'];

for (const [name, target, rocm] of FIXTURES) {
  describe(`${name} on ${target}${rocm ? `, with ${rocm}` : ''}`, () => {
    for (const { kernel, options, expected } of kernelsOf(name)) {
      test(kernel, (context) => {
        if (rocm) need(context, existsSync('/usr/include/hip/hip_runtime.h'), 'libamdhip64-dev');
        const findings = compiled(context, name, target, rocm && ROCM).findings(kernel, options);
        const found = findings.map(
          ({ line, rule, severity }) => `${line} ${severity === 'error' ? '' : 'warning '}${rule}`,
        );
        expect(found.sort(), findings.map(({ message }) => message).join('\n')).toEqual(expected.toSorted());
      });
    }
  });
}

test('a finding in a helper gives the calls that lead to it, and the other side of the race', (context) => {
  for (const target of ['sm_90a', 'gfx942']) {
    const { options, expected } = kernelsOf('faults.h').find(({ kernel }) => kernel === 'race_in_a_helper');
    const line = Number.parseInt(expected[0]);
    const [{ message, related }] = compiled(context, 'faults.h', target).findings('race_in_a_helper', options);
    expect(message).toMatch(
      /^Thread 64 in block 0 reads bytes 0 to 3 of `tile`, which thread 0 writes with nothing to order them/,
    );
    expect(related.map((one) => [one.line - line, one.message])).toEqual([
      [2, 'called from here'],
      [1, 'written here'],
    ]);
  }
});
