import { spawnSync } from 'node:child_process';
import { linkSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { folderOf, RACY } from '../support/folder';
import { needTool } from '../support/tools';
import { CLI } from './wavelint';

test.for([
  ['the old text', 100, true],
  ['the new text', RACY.length + 2, true],
  ['the new text', RACY.length + 2, false],
])('with no room for %s (%i bytes, linked: %s), --fix loses nothing', ([, room, linked], context) => {
  const { root } = folderOf({ 'k.cu': RACY });
  if (linked) linkSync(join(root, 'k.cu'), join(root, 'link'));
  const args = [`--fsize=${room}`, process.execPath, CLI, 'lint', '--fix', 'k.cu'];
  const { status, stderr } = spawnSync(needTool(context, 'prlimit'), args, { cwd: root, encoding: 'utf8' });
  expect([status, stderr]).toEqual([2, expect.stringContaining('left as it was')]);
  expect(readFileSync(join(root, 'k.cu'), 'utf8')).toBe(RACY);
  expect(readdirSync(root).filter((name) => name.includes('wavelint-'))).toEqual([]);
});
