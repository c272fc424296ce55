import { isHeaderName } from '../source/dialect';
import { evidenceOf } from '../source/evidence';
import type { SourceFile, Sources } from '../source/file';
import { distanceBetween } from './folders';
import type { Project } from './project';
import type { FileStore } from './store';

/** A header that everything includes has more includers than are worth weighing. */
const WEIGHED = 400;

const wordsKnown = new WeakMap<SourceFile, ReadonlySet<string>>();

/** The names in a file that are followed by `<`, `(` or `,`: those that it may instantiate, itself or by a macro. */
function namesUsedIn(file: SourceFile): ReadonlySet<string> {
  if (!wordsKnown.has(file)) wordsKnown.set(file, new Set(file.joined.match(/\b[A-Za-z_]\w*\b(?=\s?[<(,])/g)));
  return wordsKnown.get(file)!;
}

/**
 * The files in whose context a header could be read, best first: translation units before headers that nothing
 * includes, then by how many of the header's templates they and the files in between name, then the nearest.
 */
export function rankIncluders(
  header: SourceFile,
  projects: readonly Project[],
  store: FileStore,
  sources: Sources,
): string[] {
  const templates = [...new Set(evidenceOf(header).templates)];
  /** For each file reached: the templates named on the way to it, and the length of that way. */
  const reached = new Map([[header, { named: [] as string[], steps: 0, top: false }]]);
  for (const [file, way] of reached) {
    const includers = [...new Map(projects.flatMap((project) => [...project.mayInclude(file.path)]))]
      .filter(([path, names]) => names.some((name) => leadsTo(sources, name, path, file)))
      .map(([path]) => path)
      .sort((a, b) => distanceBetween(file.path, a) - distanceBetween(file.path, b) || (a < b ? -1 : 1));
    way.top = file !== header && (!includers.length || !isHeaderName(file.path));
    for (const path of includers) {
      const includer = reached.size < WEIGHED ? store.consult(path) : undefined;
      if (!includer || reached.has(includer) || includer.identity === header.identity) continue;
      const named = templates.filter((name) => way.named.includes(name) || namesUsedIn(includer).has(name));
      reached.set(includer, { named, steps: way.steps + 1, top: false });
    }
  }
  const keys = [...reached]
    .filter(([, { top }]) => top)
    .map(([file, { named, steps }]) => {
      const itself = named.filter((name) => namesUsedIn(file).has(name)).length;
      const distance = distanceBetween(header.path, file.path);
      return { path: file.path, key: [Number(isHeaderName(file.path)), -named.length, -itself, steps, distance] };
    });
  const compare = (a: number[], b: number[]) => a.map((value, at) => value - b[at]!).find(Boolean) ?? 0;
  return keys.sort((a, b) => compare(a.key, b.key)).map(({ path }) => path);
}

function leadsTo(sources: Sources, name: Parameters<Sources['include']>[0], from: string, file: SourceFile): boolean {
  try {
    return sources.include(name, from)?.identity === file.identity;
  } catch {
    return false;
  }
}
