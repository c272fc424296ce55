/** Units for tests and scripts. Importing this loads the grammars, so everything here is synchronous. */
import { posix } from 'node:path';
import { UnitBuilder, type SourceUnit } from '../../server/src/source/builder';
import { SourceFile, type Sources } from '../../server/src/source/file';
import { assumedTarget, findTarget, type Target } from '../../server/src/targets/architectures';
import { loadParsers } from '../../server/src/workspace/parsers';

await loadParsers();

const EXTENSIONS = { cuda: 'cu', hip: 'hip', metal: 'metal' };

/** A target's name, or a dialect for its assumed target. */
export function targetNamed(name: string): Target {
  const target = name === 'cuda' || name === 'hip' || name === 'metal' ? assumedTarget(name) : findTarget(name);
  if (!target) throw new Error(`no target ${name}`);
  return target;
}

/** Headers held in memory, by name. */
export function sourcesOf(headers: Record<string, string>): Sources {
  const files = new Map(Object.entries(headers).map(([name, text]) => [name, new SourceFile(`/${name}`, text)]));
  return { include: ({ name }) => files.get(posix.normalize(name)) };
}

/** The unit of a string, at /kernel.cu, /kernel.hip or /kernel.metal. */
export function unitOf(
  text: string,
  targetName = 'cuda',
  { headers = {}, defines = [] as string[], builder = new UnitBuilder() } = {},
): SourceUnit {
  const target = targetNamed(targetName);
  const file = new SourceFile(`/kernel.${EXTENSIONS[target.dialect]}`, text);
  return builder.build(file, { target, defines, sources: sourcesOf(headers) });
}
