/** Kernels often share a file with host code that needs what is not at hand, such as their PyTorch bindings. */
import { namespaceMembers } from '../program/declarations';
import type { Location } from '../protocol/findings';
import { shippedFile } from '../shipped';
import type { Declaration } from '../source/syntax';
import { textOf, type Unit } from '../source/unit';
import type { Sources } from './stage';

export const BINDING_HEADER = /\b(?:torch|ATen|c10|pybind11|nanobind)\/|\bPython\.h/;
export const NOT_FOUND = /not found|No such file|annot open/;
const INCLUDE = /^\s*#\s*include\s*[<"]/;
/** Their namespaces, and calls of their macros: `NB_THREADS` may well be the user's. */
const BINDING_NAME =
  /\b(?:(?:torch|at|c10|py|pybind11|nb|nanobind)\s*::|(?:TORCH|PYBIND11|NB|AT|C10)_[A-Z]\w*\s*\(|PyObject\b)/;

const PASSED_INSTANCE = /\b(\w+)\s*(<[^<>;]*>)(?=\s*[>)])/g;

function blank(lines: string[], { line, column, endLine, endColumn }: Location): void {
  for (let at = line; at <= endLine; at++) {
    const text = lines[at - 1] ?? '';
    // Directives stay: a range may hold half of an #if, or a #define that device code uses.
    if (/^\s*#/.test(text) || /\\\r?$/.test(lines[at - 2] ?? '')) continue;
    const [from, to] = [at === line ? column - 1 : 0, at === endLine ? endColumn - 1 : text.length];
    lines[at - 1] = text.slice(0, from) + text.slice(from, to).replace(/\S/g, ' ') + text.slice(to);
  }
}

/** Whether a line that is left, such as a kernel's with an `at::Half`, cannot do without the bindings' headers. */
export function needsBindings(line: string): boolean {
  return BINDING_NAME.test(line) || /\bC10_[A-Z]/.test(line);
}

type Files = Map<string, string[]>;

const linesOf = ({ texts }: Sources): Files => new Map([...texts].map(([path, text]) => [path, text.split('\n')]));
const textsOf = (files: Files) => new Map([...files].map(([path, lines]) => [path, lines.join('\n')]));
const withoutInclude = (line: string) => line.replace(/#.*?[<"].*?[>"]/, '');

/** Blanks the host declarations that `isCut` picks, and the host functions that name those. Yields each. */
function* cutting(unit: Unit, files: Files, isCut: (declaration: Declaration, text: string) => boolean) {
  const removed = new Set<string>();
  for (const { declaration } of namespaceMembers(unit.declarations)) {
    const text = textOf(declaration.at);
    if (/\b__(?:device|global)__\b/.test(text)) continue;
    const onHost = declaration.kind === 'function' && !declaration.specifiers.includes('constexpr');
    const usesRemoved = onHost && text.match(/\w+/g)?.some((word) => removed.has(word));
    if (!usesRemoved && !isCut(declaration, text)) continue;
    if ('name' in declaration) {
      const { name } = declaration;
      removed.add(typeof name === 'string' ? name : (name.parts.at(-1)?.id ?? ''));
    }
    const location = unit.locate(declaration.at);
    blank(files.get(location.path) ?? [], location);
    yield { declaration, text, removed };
  }
}

/** By their own names: the qualified names of kernel templates, and of the function templates that launch kernels. */
function templatesOf(unit: Unit): Map<string, string> {
  const templates = new Map<string, string>();
  for (const { declaration, namespaces } of namespaceMembers(unit.declarations)) {
    if (declaration.kind !== 'function' || !declaration.template) continue;
    const { id } = declaration.name.parts.at(-1)!;
    if (declaration.kernel || textOf(declaration.at).includes('<<<'))
      templates.set(id, [...namespaces.filter(Boolean), id].join('::'));
  }
  return templates;
}

/**
 * Blanks the bindings' includes, the host code that names them, and the host code that names that. Lines and columns stay.
 * `bound` are the instances of function templates that only the cut code handed to Python.
 */
export function withoutHostCode<S extends Sources>(unit: Unit, sources: S): (S & { bound: string[] }) | undefined {
  const files = linesOf(sources);
  let found = false;
  for (const lines of files.values()) {
    for (const [at, line] of lines.entries()) {
      if (!INCLUDE.test(line) || !BINDING_HEADER.test(line)) continue;
      lines[at] = withoutInclude(line);
      found = true;
    }
  }
  if (!found) return undefined;

  const templates = templatesOf(unit);
  const bound: string[] = [];
  const isBinding = (declaration: Declaration, text: string) =>
    BINDING_NAME.test(text) || ('target' in declaration && BINDING_NAME.test(`${declaration.target.parts[0]?.id}::`));
  for (const { declaration, text, removed } of cutting(unit, files, isBinding)) {
    const generic = 'template' in declaration && declaration.template;
    for (const [, name = '', args] of generic ? [] : text.matchAll(PASSED_INSTANCE)) {
      if (templates.has(name) && !removed.has(name)) bound.push(templates.get(name)! + args);
    }
  }
  const forcedIncludes = [...(sources.forcedIncludes ?? []), shippedFile('server/headers/without-bindings.h')];
  return { ...sources, bound, forcedIncludes, texts: textsOf(files) };
}

/**
 * Blanks the includes of libraries that were not found, and the host code in which the compiler found errors.
 * Undefined if that changes nothing.
 */
export function withoutFailures<S extends Sources>(
  unit: Unit,
  sources: S,
  errors: readonly { path: string; line: number; message: string }[],
): S | undefined {
  const files = linesOf(sources);
  for (const { path, line, message } of errors) {
    const lines = files.get(path) ?? [];
    // The project's own headers are quoted, and may define what the kernel's code depends on.
    if (NOT_FOUND.test(message) && /^\s*#\s*include\s*</.test(lines[line - 1] ?? ''))
      lines[line - 1] = withoutInclude(lines[line - 1]!);
  }
  const fails = ({ at }: Declaration) => {
    const { path, line, endLine } = unit.locate(at);
    return errors.some((error) => error.path === path && error.line >= line && error.line <= endLine);
  };
  Array.from(cutting(unit, files, fails));
  const texts = textsOf(files);
  return [...texts].some(([path, text]) => text !== sources.texts.get(path)) ? { ...sources, texts } : undefined;
}
