/** The tarball, and an install from a git URL, must work far from the checkout. */
import { execFileSync, spawnSync } from 'node:child_process';
import {
  cpSync,
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { afterAll, expect, test } from 'vitest';
import { shippedFile } from '../../server/src/shipped';
import { startServer } from '../support/lsp';
import { needTool } from '../support/tools';

const scratch = mkdtempSync(join(tmpdir(), 'wavelint install '));
afterAll(() => rmSync(scratch, { recursive: true, force: true }));

// What `npm test` passes down would point the inner npm at this checkout.
const env = Object.fromEntries(
  Object.entries(process.env).filter(([name]) => !/^npm_(?:package|lifecycle|config_local_prefix)/.test(name)),
);
const run = (cwd, program, ...args) => execFileSync(program, args, { cwd, env, encoding: 'utf8', stdio: 'pipe' });

/** The working tree without what git ignores, so that nothing built here can stand in for what must be shipped. */
function copyOfCheckout(git, name) {
  const folder = join(scratch, name);
  const paths = run(shippedFile('.'), git, 'ls-files', '-z', '--cached', '--others', '--exclude-standard').split('\0');
  for (const path of paths) if (path && existsSync(shippedFile(path))) cpSync(shippedFile(path), join(folder, path));
  return folder;
}

async function expectWorkingInstall(source, name) {
  const project = join(scratch, name);
  mkdirSync(project);
  run(project, 'npm', 'init', '--yes');
  run(project, 'npm', 'install', '--prefer-offline', '--no-audit', '--no-fund', source());
  const bin = join(project, 'node_modules/.bin/wavelint');
  const installed = join(project, 'node_modules/wavelint');
  expect(readdirSync(join(project, 'node_modules')).filter((one) => !one.startsWith('.'))).toEqual(['wavelint']);

  for (const example of ['loose-wait.cu', 'missing-barrier.metal']) {
    cpSync(shippedFile(`examples/${example}`), join(project, example));
    const lint = spawnSync(bin, ['lint', '--format', 'json', example], {
      cwd: project,
    });
    expect(JSON.parse(lint.stdout).files[0].findings).toHaveLength(1);
    expect(lint.status).toBe(1);
  }

  for (const folder of ['server/runners', 'server/headers']) {
    const listing = (root) => readdirSync(join(root, folder), { recursive: true }).sort();
    expect(listing(installed)).toEqual(listing(shippedFile('.')));
  }

  // With or without a GPU, a run begins by building the runner.
  const cache = join(project, 'cache');

  spawnSync(bin, ['run', 'loose-wait.cu', '--kernel', 'fold'], {
    cwd: project,
    env: { ...env, WAVELINT_CACHE_DIR: cache },
  });
  expect(readdirSync(join(cache, 'runners'))).toContainEqual(expect.stringContaining('cuda-runner'));

  // The link to a rule's page is made the way that every shipped file is found.
  const server = await startServer({ dist: join(installed, 'dist') });
  const [{ codeDescription }] = server.diagnostics(await server.open(join(project, 'loose-wait.cu')));
  await server.stop();
  expect(codeDescription.href).toContain('/node_modules/wavelint/');
  expect(readFileSync(new URL(codeDescription.href), 'utf8')).toContain('read-before-wait');
}

test('the tarball lints a file and builds its runner', { timeout: 600_000 }, async (context) => {
  needTool(context, 'nvcc');
  const checkout = copyOfCheckout(needTool(context, 'git'), 'packed');
  symlinkSync(shippedFile('node_modules'), join(checkout, 'node_modules'));
  await expectWorkingInstall(() => {
    run(checkout, process.execPath, 'scripts/package.mjs', '--only', 'tarball', '--out', scratch);
    rmSync(checkout, { recursive: true });
    return join(
      scratch,
      readdirSync(scratch).find((name) => name.endsWith('.tgz')),
    );
  }, 'from-tarball');
});

test('so does an install from a git URL', { timeout: 600_000 }, async (context) => {
  needTool(context, 'nvcc');
  const git = needTool(context, 'git');
  const repository = copyOfCheckout(git, 'repository');
  run(repository, git, 'init', '--quiet');
  run(repository, git, 'add', '.');
  run(
    repository,
    git,
    '-c',
    'user.name=test',
    '-c',
    'user.email=test@example.invalid',
    'commit',
    '--no-gpg-sign',
    '-qm',
    'All',
  );
  await expectWorkingInstall(() => `git+${pathToFileURL(repository)}`, 'from-git');
});

test('what `npm start` runs prints a finding, and opens the example with the extension loaded', (context) => {
  const checkout = copyOfCheckout(needTool(context, 'git'), 'started');
  symlinkSync(shippedFile('node_modules'), join(checkout, 'node_modules'));
  writeFileSync(join(checkout, 'code'), '#!/bin/sh\nprintf "%s\\n" "$@" > "$0.arguments"\n', { mode: 0o755 });
  const PATH = checkout + delimiter + env.PATH;
  const { status, stdout } = spawnSync(process.execPath, ['scripts/start.mjs'], {
    cwd: checkout,
    env: { PATH },
    encoding: 'utf8',
  });
  expect([status, stdout]).toEqual([0, expect.stringMatching(/loose-wait\.cu:\d+:\d+ error read-before-wait/)]);
  expect(readFileSync(join(checkout, 'code.arguments'), 'utf8')).toMatch(
    /^--extensionDevelopmentPath=.*started\/\n[^]*loose-wait\.cu\n$/,
  );
});

test('the lockfile names no registry', () => {
  expect(readFileSync(shippedFile('package-lock.json'), 'utf8')).not.toContain('"resolved"');
});
