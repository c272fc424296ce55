import { describe, expect, test } from 'vitest';
import { samples } from './card.json';
import { mismatch, onMachine, sampleOf, wordsInSample } from './case';
import { FAMILIES } from './families';

describe('the machine gives what a card gave', () => {
  test.for(Object.keys(FAMILIES))('%s', (family) => {
    const faults = FAMILIES[family].flatMap((one) => {
      const { output, hazards } = onMachine(one, 0);
      const sample = samples[one.name];
      const differs = one.within
        ? mismatch(one, wordsInSample(sample), output)
        : sampleOf(one, output) !== sample && 'other bits';
      return [differs, ...hazards.map(({ kind }) => kind)].filter(Boolean).map((fault) => `${one.name}: ${fault}`);
    });
    expect(faults).toEqual([]);
  });
});
