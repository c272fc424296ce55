/** Kernels often share a file with their PyTorch bindings, whose headers are found only by the Python build. */
import { namespaceMembers } from '../launch/kernels';
import type { Location } from '../protocol/findings';
import { textOf, type Unit } from '../source/unit';
import type { Sources } from './stage';

export const BINDING_HEADER = /\b(?:torch|ATen|c10|pybind11|nanobind)\/|\bPython\.h/;
const INCLUDE = /^\s*#\s*include\s*[<"]/;
const BINDING_NAME =
  /\b(?:(?:torch|at|c10|py|pybind11|nb|nanobind)\s*::|(?:TORCH|PYBIND11|NB|AT|C10)_[A-Z]|PyObject\b)/;

function blank(lines: string[], { line, column, endLine, endColumn }: Location): void {
  for (let at = line; at <= endLine; at++) {
    const text = lines[at - 1] ?? '';
    // Directives stay: a range may hold half of an #if, or a #define that device code uses.
    if (/^\s*#/.test(text) || /\\\r?$/.test(lines[at - 2] ?? '')) continue;
    const [from, to] = [at === line ? column - 1 : 0, at === endLine ? endColumn - 1 : text.length];
    lines[at - 1] = text.slice(0, from) + text.slice(from, to).replace(/\S/g, ' ') + text.slice(to);
  }
}

/** Blanks the bindings' includes, the host code that names them, and the host code that names that. Lines and columns stay. */
export function withoutHostCode<S extends Sources>(unit: Unit, sources: S): S | undefined {
  const files = new Map([...sources.texts].map(([path, text]) => [path, text.split('\n')]));
  let found = false;
  for (const lines of files.values()) {
    for (const [at, line] of lines.entries()) {
      if (!INCLUDE.test(line) || !BINDING_HEADER.test(line)) continue;
      lines[at] = line.replace(/#.*?[<"].*?[>"]/, '');
      found = true;
    }
  }
  if (!found) return undefined;

  const removed = new Set<string>();
  for (const { declaration } of namespaceMembers(unit.declarations)) {
    const onDevice =
      declaration.kind === 'function' && (declaration.kernel || declaration.specifiers.includes('__device__'));
    if (onDevice) continue;
    const text = textOf(declaration.at);
    const usesRemoved = declaration.kind === 'function' && text.match(/\w+/g)?.some((word) => removed.has(word));
    const usesNamespace = 'target' in declaration && BINDING_NAME.test(`${declaration.target.parts[0]?.id}::`);
    if (!BINDING_NAME.test(text) && !usesRemoved && !usesNamespace) continue;
    if (declaration.kind === 'function') removed.add(declaration.name.parts.at(-1)?.id ?? '');
    const location = unit.locate(declaration.at);
    blank(files.get(location.path) ?? [], location);
  }
  return { ...sources, texts: new Map([...files].map(([path, lines]) => [path, lines.join('\n')])) };
}
