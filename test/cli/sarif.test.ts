import { createRequire } from 'node:module';
import Ajv from 'ajv';
import { expect, test } from 'vitest';
import { shippedFile } from '../../server/src/shipped';
import { folderOf, RACY } from '../support/folder';
import { wavelint } from './wavelint';

// The schema is of draft 4, from which this differs only in the two keys that say so.
const {
  $schema: _draft,
  id: _id,
  ...schema
} = createRequire(import.meta.url)('@microsoft/jest-sarif/lib/schemas/sarif-2.1.0-rtm.5.json');
const isUri = (text: string) => /^(?:[\w!#$&'()*+,./:;=?@~-]|%[\dA-F]{2})*$/.test(text);
const formats = { uri: (text: string) => isUri(text) && URL.canParse(text), 'uri-reference': isUri, 'date-time': true };
const valid = new Ajv({ strict: false, unicodeRegExp: false, formats }).compile(schema);

test('SARIF validates against its schema, with findings, fixes and a file that was not checked', () => {
  const { root } = folderOf({ 'my kernels/é #1.cu': RACY, 'deep.cu': '#include "deep.cu"' });
  const log = JSON.parse(wavelint(root, 'lint', '--format', 'sarif', '.', shippedFile('examples')).stdout);
  valid(log);
  expect(valid.errors).toBeNull();

  const [{ results, tool, invocations }] = log.runs;
  expect(results[0]).toMatchObject({
    ruleId: 'shared-memory-race',
    level: 'error',
    locations: [
      { physicalLocation: { artifactLocation: { uri: 'my%20kernels/%C3%A9%20%231.cu' }, region: { startLine: 4 } } },
    ],
    fixes: [
      {
        artifactChanges: [{ replacements: [{ insertedContent: { text: expect.stringContaining('__syncthreads') } }] }],
      },
    ],
  });
  for (const { ruleId, ruleIndex } of results) expect(tool.driver.rules[ruleIndex].id).toBe(ruleId);
  expect(invocations[0].toolExecutionNotifications[0].message.text).toMatch(/^Not checked, because/);

  results[0].level = 'information';
  expect(valid(log)).toBe(false);
});
