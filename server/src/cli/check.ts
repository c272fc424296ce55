import { readFileSync } from 'node:fs';
import { hostReport } from '../features/embedded/embedding';
import { hostOf } from '../features/embedded/sources';
import type { FileReport } from '../protocol/findings';
import { analyseEmbedded } from '../workspace/embedded';
import { decode } from '../workspace/encoding';
import { reasonOf } from '../workspace/reader';
import type { Workspace } from '../workspace/workspace';
import { analyseOrFail, failOnProblems } from './options';

/** The report of a kernel file, or of a Python or Swift file's embedded kernels; of `text` in its place, if given. */
export function checkFile(workspace: Workspace, path: string, text?: string): FileReport {
  const host = hostOf(path);
  if (!host) {
    if (text === undefined) return analyseOrFail(workspace, path).report;
    workspace.setBuffer(path, text);
    try {
      return analyseOrFail(workspace, path).report;
    } finally {
      workspace.closeBuffer(path);
    }
  }
  const { settings, problems } = workspace.settingsOf(path);
  failOnProblems(problems);
  if (settings.excluded) return hostReport(path, []);
  try {
    return hostReport(path, analyseEmbedded(workspace, { path, host, text: text ?? decode(readFileSync(path)).text }));
  } catch (error) {
    return { ...hostReport(path, []), skipped: reasonOf(error) };
  }
}
