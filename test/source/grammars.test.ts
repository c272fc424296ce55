import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { grammarStamp } from '../../scripts/grammars.mjs';
import { shippedFile } from '../../server/src/shipped';

test('the committed grammars were built from their sources', () => {
  const stamp = JSON.parse(readFileSync(shippedFile('grammars/stamp.json'), 'utf8'));
  expect(grammarStamp(), 'run `npm run grammars`').toEqual(stamp);
});
