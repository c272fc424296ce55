/** Writes a first launch comment for a kernel that has none. Every guess is a tab stop. */
import type { Parameter, TypeNode } from '../source/syntax';
import { textOf } from '../source/unit';
import type { Definitions } from './definitions';
import { type Element, elementNamed, isFloat } from './elements';
import type { KernelEntry } from './kernels';
import { firstSite, type Site } from './launch-sites';
import { isGiven } from './mistakes';

/** What running one block has shown. */
export interface Observed {
  block: number[];
  templateArguments: string[];
  dynamicSharedBytes?: number | undefined;
  shared: { dynamic: boolean }[];
  buffers: { name: string; read: boolean; written: boolean }[];
}

export interface Draft {
  text: string;
  /** In the snippet syntax of the Language Server Protocol. */
  snippet: string;
}

interface Described {
  name: string;
  kind: 'buffer' | 'scalar' | 'record' | 'threadgroup';
  element: Element | undefined;
  constant: boolean;
}

/** Private-use characters stand around a guess until the comment is rendered. */
const guess = (text: string | number) => `\uE000${text}\uE001`;
const STRIDE = /stride|pitch|^ld\w?$|offset|^off/i;

function describe(
  { name, type }: Parameter,
  position: number,
  elementOf: (type: TypeNode) => Element | undefined,
): Described {
  const inner = 'to' in type ? type.to : type;
  const element = elementOf(inner);
  const buffer = type.kind === 'pointerType' || (inner.space === 'device' && !inner.const);
  const kind = inner.space === 'threadgroup' ? 'threadgroup' : buffer ? 'buffer' : element ? 'scalar' : 'record';
  return {
    name: name ?? `arg${position}`,
    kind,
    element,
    constant: Boolean(inner.const) || inner.space === 'constant',
  };
}

function templateValues(
  { declaration, hostNames }: KernelEntry,
  site: Site | undefined,
  observed: Observed | undefined,
) {
  const [hosted] = hostNames.values();
  return new Map(
    (declaration.template?.parameters ?? []).flatMap(({ name, type, default: fallback }, i) => {
      const traced = observed?.templateArguments[i]?.replace(/^\?$|^unknown$/, '');
      const value =
        hosted?.[i] ??
        site?.values.get(name ?? '') ??
        (traced ||
          (fallback ? textOf(fallback.at) : !type ? 'float' : textOf(type.at).includes('bool') ? 'false' : '32'));
      return name ? [[name, value] as const] : [];
    }),
  );
}

/** Three sizes called M, N and K make a matrix product. Otherwise each buffer spans the first sizes. */
function shapesOf(lengths: string[], buffers: number): { shapes: string[][]; flops?: string } {
  const [m, n, k] = ['m', 'n', 'k'].map((letter) => lengths.find((name) => name.toLowerCase() === letter));
  if (!m || !n || !k || buffers < 3) return { shapes: [lengths.slice(0, 2)] };
  return {
    shapes: [
      [m, k],
      [k, n],
      [m, n],
    ],
    flops: `2*${m}*${n}*${k}`,
  };
}

function launchLine(
  site: Site | undefined,
  observed: Observed | undefined,
  sizes: string[],
  output: string[],
  needsShared: boolean,
): string {
  const tuple = (lengths: (string | number)[]) => (lengths.length > 1 ? `(${lengths.join(', ')})` : String(lengths[0]));
  const traced = observed?.block.slice(0, observed.block.findLastIndex((length) => length > 1) + 1);
  const named = sizes.filter((name) => /^(?:\w*THREADS\w*|block_?(?:size|dim))$/i.test(name)).slice(0, 1);
  const block = [site?.block, named, traced].find((lengths) => lengths?.length) ?? [256];
  const total = block.length > 1 && output.length > 1 ? output.toReversed() : [output.join('*')];
  const shared = site?.shared ?? (observed?.dynamicSharedBytes || (needsShared ? 16384 : 0));
  const grid = site?.grid ? `grid=${guess(tuple(site.grid))}` : `threads=${guess(tuple(total))}`;
  return `${grid} block=${guess(tuple(block))}${shared && shared !== '0' ? ` shared=${guess(shared)}` : ''}`;
}

export function draftComment(
  entry: KernelEntry,
  entries: KernelEntry[],
  definitions: Definitions,
  observed: Observed | undefined,
): Draft {
  const { declaration, name: kernel } = entry;
  const site = firstSite(definitions.unit, entry, (name) => definitions.inFiles(name).length > 0);
  const sizes = templateValues(entry, site, observed);
  const elementOf = (type: TypeNode) => {
    const name = type.kind === 'namedType' ? (type.name.parts.at(-1)?.id ?? '') : '';
    return elementNamed(definitions.typeText(sizes.get(name) ?? name));
  };
  const parameters = declaration.parameters.flatMap((one, position) =>
    isGiven(one) ? [describe(one, position, elementOf)] : [],
  );
  const ofKind = (kind: Described['kind']) => parameters.filter((one) => one.kind === kind);
  const isLength = ({ name, element }: Described) =>
    element && !isFloat(element.scalar) && element.scalar !== 'bool' && !STRIDE.test(name);
  const lengths = ofKind('scalar')
    .filter(isLength)
    .map(({ name }) => name);
  const extent = lengths.length > 1 ? '1024' : '1<<20';
  if (lengths.length === 0 && ofKind('buffer').length > 0) sizes.set((lengths[0] = 'COUNT'), extent);
  for (const scalar of ofKind('scalar')) {
    const { name, element } = scalar;
    const real = /eps/i.test(name) ? '1e-5' : '1.0';
    const other = element && isFloat(element.scalar) ? real : /off/i.test(name) || !STRIDE.test(name) ? '0' : extent;
    sizes.set(name, site?.values.get(name) ?? (isLength(scalar) ? extent : other));
  }
  for (const name of definitions.functionConstants()) if (textOf(declaration.at).includes(name)) sizes.set(name, '1');

  const { shapes, flops } = shapesOf(lengths, ofKind('buffer').length);
  const buffers = ofKind('buffer').map(({ name, element, constant }, index, all) => {
    const use = observed?.buffers.find((one) => one.name === name && (one.read || one.written));
    const written = use ? use.written : !constant && (index === all.length - 1 || all.some((one) => one.constant));
    const fill = element && !isFloat(element.scalar) ? 'int(0, 9)' : 'normal';
    const role = !written ? fill : use?.read ? `inout ${fill}` : 'out';
    const shape = shapes[index] ?? shapes.at(-1) ?? [];
    return `${name}${element ? '' : `:${guess('float')}`}[${guess(shape.join(', '))}] ${guess(role)}`;
  });
  const dynamic = ofKind('threadgroup').length > 0 || Boolean(observed?.shared.some((array) => array.dynamic));
  const reference = entries.find(
    (other) =>
      other !== entry &&
      /naive|ref|simple|baseline/i.test(other.name) &&
      other.declaration.parameters.length === declaration.parameters.length,
  );
  const siblings = entries.some(
    (other) => other !== entry && other.at.line === entry.at.line && other.at.path === entry.at.path,
  );

  const tags = [
    ['kernel', siblings && kernel],
    ['size', [...sizes].map(([name, value]) => `${name}=${guess(value)}`).join(' ')],
    [
      'launch',
      launchLine(site, observed, [...sizes.keys()], lengths.length > 0 ? (shapes.at(-1) ?? []) : ['1024'], dynamic),
    ],
    ...buffers.map((text) => ['buffer', text]),
    ...ofKind('record').map(({ name }) => ['arg', `${name} = ${guess('{}')}`]),
    ['flops', flops && guess(flops)],
    ['check', reference && guess(reference.name)],
  ];
  const marked = tags.map(([tag, text]) => (text ? `// @${String(tag).padEnd(6)} ${text}\n` : '')).join('');
  let stops = 0;
  const snippet = marked
    .replace(/[$}\\]/g, '\\$&')
    .replace(/\uE000/g, () => `\${${++stops}:`)
    .replace(/\uE001/g, '}');
  return { text: marked.replace(/[\uE000\uE001]/g, ''), snippet };
}
