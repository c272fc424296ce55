/** Runs the Mocha suites in test/e2e/host/ inside an extension host, against the packaged extension. */
import { existsSync, mkdtempSync, readdirSync, readFileSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { runTests, runVSCodeCommand } from '@vscode/test-electron';
import { build } from 'esbuild';
import { expect, onTestFinished, test, vi } from 'vitest';
import { findTool, need } from '../support/tools';
import {
  emptyExtension,
  findBrowser,
  packagedExtension,
  QUIET_SETTINGS,
  ROOT,
  startCodeServer,
  writeFiles,
} from './code-server';

const HOST = join(import.meta.dirname, 'host');
const MINUTES = 60_000;

/** WAVELINT_SUITE=name runs one file alone. */
async function bundleSuites(outfile: string): Promise<void> {
  const suites = readdirSync(HOST).filter((name) => name.endsWith(`${process.env.WAVELINT_SUITE ?? ''}.suite.ts`));
  const loads = suites.map((name) => `require(${JSON.stringify(`./${name}`)});`).join('');
  await build({
    stdin: { contents: `exports.run = () => require('./run').runSuites(() => {${loads}});`, resolveDir: HOST },
    outfile,
    bundle: true,
    platform: 'node',
    format: 'cjs',
    external: ['vscode'],
    logLevel: 'error',
  });
}

async function inCodeServer(tests: string, env: Record<string, string>): Promise<void> {
  const server = await startCodeServer({ env });
  onTestFinished(() => server.close());
  await server.load({ extensionDevelopmentPath: tests, extensionTestsPath: join(tests, 'suites.js') });
  await vi.waitUntil(() => existsSync(env.WAVELINT_RESULT!), { timeout: 5 * MINUTES, interval: 200 });
}

async function inElectron(tests: string, env: Record<string, string>): Promise<void> {
  const profile = [`--user-data-dir=${join(tests, 'data')}`, `--extensions-dir=${join(tests, 'extensions')}`];
  writeFiles(tests, { 'data/User/settings.json': JSON.stringify(QUIET_SETTINGS) });
  writeFiles(join(tests, 'kernels'), {});
  await runVSCodeCommand([...profile, '--install-extension', packagedExtension(tests)]);
  await runTests({
    extensionDevelopmentPath: tests,
    extensionTestsPath: join(tests, 'suites.js'),
    extensionTestsEnv: env,
    launchArgs: [join(tests, 'kernels'), ...profile],
  });
}

test('the packaged extension passes its suites in an extension host', { timeout: 10 * MINUTES }, async (context) => {
  // A machine that has code-server may well be unable to download VS Code, so it does not try.
  const electron =
    process.env.WAVELINT_EDITOR === 'electron' || (!findTool('code-server') && process.env.CI !== 'true');
  if (electron)
    need(context, process.platform !== 'linux' || process.env.DISPLAY, 'code-server, or a display for VS Code,');
  else need(context, findTool('code-server') && findBrowser(), 'code-server or Chromium');

  const tests = mkdtempSync(join(tmpdir(), 'wavelint-host-'));
  onTestFinished(() => rmSync(tests, { recursive: true, force: true }));
  writeFiles(tests, emptyExtension('wavelint', 'tests'));
  await bundleSuites(join(tests, 'suites.js'));
  const env = {
    WAVELINT_RESULT: join(tests, 'result.json'),
    WAVELINT_CHECKOUT: ROOT,
    WAVELINT_CACHE_DIR: join(tests, 'cache'),
  };
  await (electron ? inElectron : inCodeServer)(tests, env);

  const { passed, skipped, failures } = JSON.parse(readFileSync(env.WAVELINT_RESULT, 'utf8'));
  console.log(`extension host: ${passed} passed, ${failures.length} failed, ${skipped} skipped`);
  expect(failures).toEqual([]);
  expect(passed).toBeGreaterThan(0);
  if (process.env.CI === 'true') expect(skipped).toBe(0);
});
