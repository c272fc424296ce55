import { readFileSync } from 'node:fs';
import type { FileReport } from '../protocol/findings';
import { applyFixes } from '../rules/edits';
import { decode, encode } from '../workspace/encoding';
import { identityOf } from '../workspace/store';
import type { Workspace } from '../workspace/workspace';
import { checkFile } from './check';
import { replaceFile } from './saving';

const ROUNDS = 10;

const fullyChecked = ({ kernels }: FileReport) => kernels.filter(({ checked }) => checked === 'full').length;
const safeFixes = ({ findings }: FileReport) => findings.flatMap(({ fixes }) => fixes.find(({ safe }) => safe) ?? []);

/** Applies safe fixes until none is left, and saves the file in the encoding that it had. Returns how many it applied. */
export function fixFile(workspace: Workspace, path: string): number {
  const bytes = readFileSync(path);
  const { text: original, encoding } = decode(bytes);
  const versions = [original];
  let applied = 0;
  for (let report = checkFile(workspace, path, original); versions.length <= ROUNDS;) {
    const result = applyFixes(versions.at(-1)!, path, safeFixes(report));
    if (versions.includes(result.text)) break;
    const next = checkFile(workspace, path, result.text);
    // Findings also go away when the code can no longer be followed, and that is no fix.
    if (next.skipped || fullyChecked(next) < fullyChecked(report)) break;
    versions.push(result.text);
    applied += result.applied.length;
    report = next;
  }
  if (!applied) return 0;
  if (!readFileSync(path).equals(bytes)) throw new Error('it changed while it was being checked');
  replaceFile(identityOf(path), bytes, encode(versions.at(-1)!, encoding));
  workspace.fileChanged(path);
  return applied;
}
