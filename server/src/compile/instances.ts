/** A kernel template that nothing instantiates gives no code, so the build names the instances that the author has in mind. */
import { Definitions } from '../launch/definitions';
import { instanceOf, type KernelEntry } from '../launch/kernels';
import { pointsOf } from '../launch/points';
import { known } from '../launch/scanner';
import type { Unit } from '../source/unit';
import type { Trace } from '../trace/report';
import type { Build } from './build';

/** The launch comment's, at the first value of each sweep; without a comment, the one that the defaults give. */
function intended(entry: KernelEntry, definitions: Definitions): string[] {
  const { comment, declaration } = entry;
  const instance = known(() => {
    const sizes = (comment && pointsOf(comment, definitions.reader(declaration))[0]) ?? new Map();
    return instanceOf(entry, comment?.kernel?.text, sizes, { start: 0, end: 0 }).text;
  });
  return instance === undefined ? [] : [instance];
}

/**
 * `launched` are the traces of launch sites that were cut from the build.
 * Undefined when there is nothing to add.
 */
export function withInstances(
  unit: Unit,
  build: Build & { bound?: string[] },
  entries: readonly KernelEntry[],
  launched: readonly Trace[],
): Build | undefined {
  if (build.target.dialect === 'metal') return undefined;
  const definitions = new Definitions(unit);
  const lines: string[] = [];
  const use = (instance: string) =>
    `__attribute__((used)) static auto* const wavelint_instance_${lines.length} = &${instance};`;
  for (const instance of build.bound ?? []) lines.push(use(instance));
  for (const entry of entries) {
    const { declaration, name, namespaces, at } = entry;
    const instances = launched
      .filter((trace) => trace.declaration === declaration && !trace.guessedTemplate && trace.templateArguments.length)
      .map((trace) => `${name}<${trace.templateArguments.join(', ')}>`);
    if (declaration.template?.parameters.length && at.path === unit.path)
      instances.push(...intended(entry, definitions));
    for (const instance of new Set(instances)) {
      const open = namespaces.map((space) => `namespace ${space} { `).join('');
      lines.push(open + use(instance) + ' }'.repeat(namespaces.length));
    }
  }
  if (!lines.length) return undefined;
  const text = [build.texts.get(build.main), '', ...lines, ''].join('\n');
  return { ...build, texts: new Map(build.texts).set(build.main, text) };
}
