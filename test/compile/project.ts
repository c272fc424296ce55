/** A throw-away project on disk, and stand-in programs for it. */
import { mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import type { CompileOptions } from '../../server/src/compile/attempts';
import { compileFile } from '../../server/src/compile/compile';
import type { SettingsInput } from '../../server/src/config/schema';
import type { Finding } from '../../server/src/protocol/findings';
import { Workspace } from '../../server/src/workspace/workspace';

/** A text that starts with `#!` is made executable. */
export function projectOf(files: Record<string, string>, name = 'project'): string {
  const parent = realpathSync(mkdtempSync(join(tmpdir(), 'compile-test-')));
  onTestFinished(() => rmSync(parent, { recursive: true, force: true }));
  const root = join(parent, name);
  mkdirSync(root);
  for (const [path, text] of Object.entries(files)) {
    mkdirSync(dirname(join(root, path)), { recursive: true });
    writeFileSync(join(root, path), text, { mode: text.startsWith('#!') ? 0o755 : 0o644 });
  }
  return root;
}

/** A program whose body is JavaScript, with `args` and `fs` in scope. */
export const script = (body: string) =>
  `#!${process.execPath}\nconst args = process.argv.slice(2), fs = require('node:fs');\n${body}`;

export async function compileIn(
  root: string,
  file: string,
  flags: SettingsInput,
  options: CompileOptions & { buffers?: Record<string, string> } = {},
) {
  const workspace = await Workspace.open({ roots: [root], flags });
  for (const [path, text] of Object.entries(options.buffers ?? {})) workspace.setBuffer(join(root, path), text);
  return compileFile(workspace.analyse(join(root, file)), options);
}

/** The expected code is that of clang 22. */
export const hip = (target = 'gfx942'): SettingsInput => ({ target, compile: { hip: 'clang-22' } });

export const compileText = (text: string, flags: SettingsInput, options?: CompileOptions) => {
  const file = String(flags.target).startsWith('sm_') ? 'k.cu' : 'k.hip';
  return compileIn(projectOf({ [file]: text }), file, flags, options);
};

/** `k.hip:3 error compiler`. */
export const briefly = (findings: Iterable<Finding>) =>
  [...findings].map(({ path, line, severity, rule }) => `${path.split('/').at(-1)}:${line} ${severity} ${rule}`);

export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // Where nothing reaps orphans, a dead one lingers as a zombie.
    return process.platform !== 'linux' || !/\) Z/.test(readFileSync(`/proc/${pid}/stat`, 'utf8'));
  } catch {
    return false;
  }
}
