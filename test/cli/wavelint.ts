import { spawnSync } from 'node:child_process';
import { join } from 'node:path';
import { shippedFile } from '../../server/src/shipped';

export const CLI = join(process.env.WAVELINT_DIST ?? shippedFile('dist'), 'cli.js');

/** Runs the built command line in a folder. */
export function wavelint(cwd: string, ...args: string[]) {
  const { status, stdout, stderr } = spawnSync(process.execPath, [CLI, ...args], { cwd, encoding: 'utf8' });
  return { status, stdout, stderr };
}
