import { expect, test } from 'vitest';
import { needClang } from './clang';
import { compareOn } from './oracle';

test.for([
  ['gfx942', 0],
  ['gfx1100', 50],
] as const)('on %s, whatever the assembly shows, the source rules flag too', async ([target, first], context) => {
  needClang(context);
  const compared = await compareOn(
    target,
    Array.from({ length: 50 }, (_, at) => first + at),
  );
  const broken = compared.filter(({ inAssembly }) => inAssembly.length);
  expect(broken.length).toBeGreaterThan(10);
  expect(broken.length).toBeLessThan(45);
  expect(broken.filter(({ inSource }) => !inSource.length).map(({ seed }) => seed)).toEqual([]);
});
