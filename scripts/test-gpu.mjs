// Runs test/gpu on whichever GPUs this machine has. The tests are bundled first, so a GPU machine needs only Node:
// `--bundle` stops after that step, and `node --test out/gpu` is then all that is left to run there.
// usage: node scripts/test-gpu.mjs [--bundle] [--out DIR]
import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join, relative, resolve } from 'node:path';
import { fileURLToPath } from 'node:url';
import { parseArgs } from 'node:util';
import { build } from 'esbuild';

const root = fileURLToPath(new URL('..', import.meta.url));
const { values } = parseArgs({ options: { bundle: { type: 'boolean' }, out: { type: 'string' } } });
const outdir = resolve(values.out ?? join(root, 'out/gpu'));
const tests = readdirSync(join(root, 'test/gpu')).filter((name) => name.endsWith('.test.ts'));

await build({
  entryPoints: tests.map((name) => join(root, 'test/gpu', name)),
  outdir,
  outExtension: { '.js': '.cjs' },
  bundle: true,
  platform: 'node',
  format: 'cjs',
  target: 'node20',
  logLevel: 'error',
  // Every test file is two folders below the root, so one place serves them all.
  banner: {
    js: `const TESTS = require('node:path').resolve(__dirname, ${JSON.stringify(relative(outdir, join(root, 'test/gpu')))});`,
  },
  define: { 'import.meta.dirname': 'TESTS', PACKAGE_ROOT_FROM_BUNDLE: JSON.stringify(relative(outdir, root)) },
});

if (!values.bundle) {
  const bundles = tests.map((name) => join(outdir, name.replace(/ts$/, 'cjs')));
  const args = ['--test', '--test-concurrency=1', '--test-reporter=spec', ...bundles];
  process.exitCode = spawnSync(process.execPath, args, { stdio: 'inherit' }).status ?? 1;
}
