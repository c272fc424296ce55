/** Analyses the kernels that a Python or Swift file holds in strings. */
import { resolve } from 'node:path';
import { Embedding } from '../features/embedded/embedding';
import type { Host } from '../features/embedded/literals';
import { embeddedSources } from '../features/embedded/sources';
import { SourceFile } from '../source/file';
import type { AnalyseOptions, Analysis, Workspace } from './workspace';

export type EmbeddedAnalysis = Analysis & { embedding: Embedding };

/** Each is a buffer beside its host for the time being, so it finds the host's includes and configuration. */
export function analyseEmbedded(
  workspace: Workspace,
  file: { path: string; text: string; host: Host; editorSettings?: object },
  options?: AnalyseOptions,
): EmbeddedAnalysis[] {
  const host = new SourceFile(resolve(file.path), file.text);
  return embeddedSources(file.text, file.host).map((source, index) => {
    const embedding = new Embedding(host, source, index);
    const { path, text } = embedding.file;
    workspace.setBuffer(path, text);
    if (file.editorSettings) workspace.setEditorSettings(file.editorSettings, path);
    try {
      return { ...workspace.analyse(path, options), embedding };
    } finally {
      workspace.closeBuffer(path);
    }
  });
}
