/** Turns the marked regions of kernels/ into the contents of snippets/. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { escapeSnippet, type ShippedKernel, type Snippet } from '../../server/src/features/snippets/format';
import { regionsOf } from '../../server/src/features/snippets/regions';
import type { Dialect } from '../../server/src/protocol/findings';
import { TARGETS } from '../../server/src/targets/architectures';
import { CATALOG, STAGES, type Cut, type Entry, type Form, type Stop } from './catalog';

/** Throws if a stop matches nothing, or matches two different texts: the kernel has moved on from the catalog. */
export function withStops(lines: string[], stops: Stop[]): string[] {
  const source = stops.map(({ pattern }) => `(${pattern.source})`).join('|');
  const defaults = new Map<number, string>();
  const linked = escapeSnippet(lines.join('\n')).replace(new RegExp(source, 'g'), (text, ...groups: unknown[]) => {
    const index = groups.findIndex((group) => group !== undefined);
    const { pattern, choices } = stops[index]!;
    const first = defaults.get(index) ?? choices?.[0] ?? text;
    if (first !== text) throw new Error(`${pattern} stands for both \`${first}\` and \`${text}\``);
    defaults.set(index, text);
    return choices ? `\${${index + 1}|${choices.join(',')}|}` : `\${${index + 1}:${text}}`;
  });
  const unused = stops.find((_, index) => !defaults.has(index));
  if (unused) throw new Error(`${unused.pattern} matches nothing`);
  return linked.split('\n');
}

function snippetOf(cut: Cut, entry: Entry, text: string): Snippet {
  const regions = regionsOf(text);
  const linesOf = (form?: Form) => {
    const lines = form && regions.get(form.region);
    if (form && !lines) throw new Error(`There is no region \`${form.region}\``);
    return lines && withStops(lines, form.stops);
  };
  const support = cut.mainloop ? regions.get('support')?.join('\n').split('\n\n') : undefined;
  return {
    prefix: cut.prefix,
    title: cut.title ?? entry.title,
    description: cut.description ?? entry.description,
    mainloop: cut.mainloop ?? false,
    stages: cut.stage && {
      stop: cut.inFunction!.stops.indexOf(STAGES) + 1,
      usual: Number(STAGES.pattern.exec(text)?.[0]),
      ...cut.stage,
    },
    includes: cut.inFile?.region === 'launch' ? [] : (text.match(/^(?:#include|using namespace) .*/gm) ?? []),
    support: (support ?? []).map((declaration) => declaration.split('\n')),
    inFunction: linesOf(cut.inFunction),
    inFile: linesOf(cut.inFile),
  };
}

function kernelOf(root: string, dialect: Dialect, entry: Entry): ShippedKernel {
  const { file, title, description, suits = () => true } = entry;
  const path = `${dialect}/${file}`;
  const targets = TARGETS.filter((target) => target.dialect === dialect && suits(target)).map(({ name }) => name);
  const text = readFileSync(join(root, 'kernels', path), 'utf8');
  try {
    return { path, title, description, targets, snippets: entry.cuts.map((cut) => snippetOf(cut, entry, text)) };
  } catch (cause) {
    throw new Error(`kernels/${path}: ${(cause as Error).message}`, { cause });
  }
}

/** The text of each generated file, by its path in the repository at `root`. */
export function generateSnippets(root: string): Map<string, string> {
  return new Map(
    Object.entries(CATALOG).map(([dialect, entries]) => {
      const kernels = entries.map((entry) => kernelOf(root, dialect as Dialect, entry));
      return [`snippets/${dialect}.json`, `${JSON.stringify(kernels, undefined, 2)}\n`];
    }),
  );
}
