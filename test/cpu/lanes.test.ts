import { readFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { findTarget } from '../../server/src/targets/architectures';
import { compiled, fixture } from './compiled';

const CASES = [...readFileSync(fixture('lanes.hip'), 'utf8').matchAll(/^CASE\((\w+),/gm)].map(([, name]) => name);

describe.for(['gfx942', 'gfx950', 'gfx1100', 'gfx1201'])('%s', (target) => {
  // A name may start with the targets that have the instruction.
  test.for(CASES.filter((name) => target.startsWith(/^gfx\d+/.exec(name)?.[0] ?? '')))('%s', (name, context) => {
    const [out, threads] = [new Int32Array(128), findTarget(target).waveSize];
    expect(compiled(context, 'lanes.hip', target).run(name, [out], { threads }).hazards).toEqual([]);
    expect(out.subarray(0, 64)).toEqual(out.subarray(64));
    expect(out.some(Boolean)).toBe(true);
  });
});
