import { describe, test } from 'vitest';
import { SCENARIOS } from './scenarios';
import { standInBench } from './stand-ins';

for (const dialect of ['cuda', 'hip', 'metal'] as const) {
  describe(`${dialect}, on its stand-in`, { timeout: 240_000 }, () => {
    for (const { name, run } of SCENARIOS.filter(({ dialects }) => dialects.includes(dialect))) {
      test(name, async (context) => run(await standInBench(context, dialect)));
    }
  });
}
