import { accessSync, chmodSync, constants, readFileSync, renameSync, rmSync, statSync, writeFileSync } from 'node:fs';
import type { Finding } from '../protocol/findings';
import { applyFixes } from '../rules/edits';
import { decode, encode } from '../workspace/encoding';
import { identityOf } from '../workspace/store';
import type { Analysis, Workspace } from '../workspace/workspace';

const ROUNDS = 10;

const fullyChecked = ({ report }: Analysis) => report.kernels.filter(({ checked }) => checked === 'full').length;

/** Applies safe fixes until none is left, and saves the file in the encoding that it had. Returns how many it applied. */
export function fixFile(workspace: Workspace, first: Analysis): number {
  const { path } = first;
  const safeFixes = (findings: readonly Finding[]) =>
    findings.flatMap(({ fixes }) => fixes.find(({ safe }) => safe) ?? []);
  if (!safeFixes(first.report.findings).length) return 0;
  const bytes = readFileSync(path);
  const { text: original, encoding } = decode(bytes);
  if (original !== first.unit?.fileText(path)) throw new Error('it changed while it was being checked');

  const versions = [original];
  let applied = 0;
  try {
    for (let analysis = first; versions.length <= ROUNDS;) {
      const result = applyFixes(versions.at(-1)!, path, safeFixes(analysis.report.findings));
      if (versions.includes(result.text)) break;
      workspace.setBuffer(path, result.text);
      const next = workspace.analyse(path);
      // Findings also go away when the code can no longer be followed, and that is no fix.
      if (next.report.skipped || fullyChecked(next) < fullyChecked(analysis)) break;
      versions.push(result.text);
      applied += result.applied.length;
      analysis = next;
    }
  } finally {
    workspace.closeBuffer(path);
  }
  if (!applied) return 0;
  if (!readFileSync(path).equals(bytes)) throw new Error('it changed while it was being checked');
  replaceFile(identityOf(path), encode(versions.at(-1)!, encoding));
  workspace.fileChanged(path);
  return applied;
}

/** Through a new file, so that a full disk cannot leave half of one; in place only where a rename would part hard links. */
function replaceFile(path: string, bytes: Buffer): void {
  const { mode, nlink } = statSync(path);
  accessSync(path, constants.W_OK);
  if (!(mode & 0o222)) throw new Error('it is read-only');
  if (nlink > 1) return writeFileSync(path, bytes);
  const temporary = `${path}.wavelint-${process.pid}`;
  try {
    writeFileSync(temporary, bytes, { flag: 'wx', mode });
    chmodSync(temporary, mode);
    renameSync(temporary, path);
  } finally {
    rmSync(temporary, { force: true });
  }
}
