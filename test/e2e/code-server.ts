/** Starts code-server on loopback with the packaged extension installed, and Chromium to look at it. */
import { execFileSync, spawn } from 'node:child_process';
import { mkdirSync, mkdtempSync, readdirSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { chromium, type Page } from 'playwright-core';
import { findTool } from '../support/tools';

export const ROOT = join(import.meta.dirname, '../..');

export const QUIET_SETTINGS = {
  'workbench.startupEditor': 'none',
  'workbench.secondarySideBar.defaultVisibility': 'hidden',
  'workbench.enableExperiments': false,
  'workbench.tips.enabled': false,
  'workbench.welcomePage.walkthroughs.openOnInstall': false,
  'chat.disableAIFeatures': true,
  'telemetry.telemetryLevel': 'off',
  'extensions.autoCheckUpdates': false,
  'extensions.autoUpdate': false,
  'extensions.ignoreRecommendations': true,
  'editor.minimap.enabled': false,
  'editor.stickyScroll.enabled': false,
  'files.autoSave': 'off',
  'security.workspace.trust.startupPrompt': 'never',
  'security.workspace.trust.banner': 'never',
};

export interface Options {
  /** By path in the workspace. */
  files?: Record<string, string>;
  settings?: Record<string, unknown>;
  trusted?: boolean;
  /** For the server, and so for the extension and all that it starts. */
  env?: Record<string, string>;
  /** The manifests of empty extensions to install beside ours. */
  neighbours?: { publisher: string; name: string }[];
  size?: { width: number; height: number };
}

export interface CodeServer {
  page: Page;
  /** The workspace folder. */
  folder: string;
  /** Loads the workbench. `payload` takes paths; `workspace` names a .code-workspace file. */
  load(payload: Record<string, string>, workspace?: string): Promise<void>;
  close(): Promise<void>;
}

export function findBrowser(): string | undefined {
  return findTool('chromium', 'chromium-browser', 'google-chrome');
}

export function writeFiles(folder: string, files: Record<string, string>): void {
  mkdirSync(folder, { recursive: true });
  for (const [name, text] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, name)), { recursive: true });
    writeFileSync(join(folder, name), text);
  }
}

/** WAVELINT_VSIX names one that is already made. */
export function packagedExtension(into: string): string {
  if (process.env.WAVELINT_VSIX) return process.env.WAVELINT_VSIX;
  execFileSync(process.execPath, [join(ROOT, 'scripts/package.mjs'), '--only', 'vsix', '--out', into]);
  return join(
    into,
    readdirSync(into).find((name) => name.endsWith('.vsix'))!,
  );
}

export function emptyExtension(publisher: string, name: string): Record<string, string> {
  const manifest = {
    name,
    publisher,
    version: '1.0.0',
    engines: { vscode: '^1.91.0' },
    main: './main.js',
    activationEvents: [],
    capabilities: { untrustedWorkspaces: { supported: true } },
  };
  return { 'package.json': JSON.stringify(manifest), 'main.js': '' };
}

export async function startCodeServer(options: Options = {}): Promise<CodeServer> {
  // conda-forge's wrapper splits arguments at spaces and takes whatever Node is on the PATH.
  const prefix = dirname(dirname(realpathSync(findTool('code-server')!)));
  const home = realpathSync(mkdtempSync(join(tmpdir(), 'wavelint-e2e-')));
  const folder = join(home, 'kernels');
  writeFiles(folder, options.files ?? {});
  writeFiles(home, { 'data/User/settings.json': JSON.stringify({ ...QUIET_SETTINGS, ...options.settings }) });
  for (const { publisher, name } of options.neighbours ?? []) {
    writeFiles(join(home, 'extensions', `${publisher}.${name}-1.0.0`), emptyExtension(publisher, name));
  }

  const node = join(prefix, 'bin/node');
  const env = { ...process.env, EXTENSIONS_GALLERY: '{}', XDG_DATA_HOME: home, XDG_CONFIG_HOME: home, ...options.env };
  const common = [join(prefix, 'share/code-server/out/node/entry.js'), '--config', join(home, 'config.yaml')];
  common.push('--user-data-dir', join(home, 'data'), '--extensions-dir', join(home, 'extensions'));
  execFileSync(node, [...common, '--install-extension', packagedExtension(home)], { env, stdio: 'pipe' });

  const flags = ['--bind-addr', '127.0.0.1:0', '--auth', 'none', '--disable-telemetry', '--disable-update-check'];
  flags.push('--disable-proxy', '--disable-getting-started-override');
  if (options.trusted !== false) flags.push('--disable-workspace-trust');
  const server = spawn(node, [...common, ...flags], { env, detached: true, stdio: ['ignore', 'pipe', 'ignore'] });
  const exited = new Promise((resolve) => server.once('exit', resolve));
  const kill = () => server.exitCode === null && process.kill(-server.pid!, 'SIGKILL');
  process.once('exit', kill);

  const origin = await new Promise<string>((resolve, reject) => {
    let log = '';
    server.stdout.on('data', (chunk) => {
      const [, address] = /listening on (http:\/\/127\.0\.0\.1:\d+)\D/.exec((log += chunk)) ?? [];
      if (address) resolve(address);
    });
    void exited.then(() => reject(new Error(`code-server did not start:\n${log}`)));
  });
  const browser = await chromium.launch({
    executablePath: findBrowser(),
    args: ['--disable-gpu', '--disable-quic', '--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1'],
  });
  const page = await browser.newPage({ viewport: options.size ?? { width: 1280, height: 800 } });
  page.setDefaultTimeout(60_000);

  return {
    page,
    folder,
    async load(payload, workspace) {
      const entries = Object.entries(payload).map(([key, path]) => [
        key,
        `vscode-remote://${new URL(origin).host}${path}`,
      ]);
      const query = new URLSearchParams({
        ...(workspace ? { workspace } : { folder }),
        payload: JSON.stringify(entries),
      });
      await page.goto(`${origin}/?${query}`);
    },
    async close() {
      await browser.close();
      process.off('exit', kill);
      kill();
      await exited;
      rmSync(home, { recursive: true, force: true, maxRetries: 5 });
    },
  };
}
