/** Go to definition, by name and scope. Types are not worked out, so a name with several meanings gives them all. */
import type { Location } from '../protocol/findings';
import { nameOf, nodesOf } from '../rules/outline';
import type { SourceUnit } from '../source/builder';
import type { Declaration, Span } from '../source/syntax';
import { walk } from '../source/walk';
import { cursorAt, wordAt } from './cursor';
import { compare, contains, keyOf, type Point } from './locations';

interface Candidate {
  at: Span;
  /** The namespaces and classes around it, outermost first. */
  owners: Declaration[];
  /** It is declared here and defined elsewhere. */
  forward?: boolean;
}

function ownerOf({ owners }: Candidate): string | undefined {
  return (owners.at(-1) as { name?: string } | undefined)?.name;
}

export function definitionsAt(unit: SourceUnit, point: Point): Location[] {
  const here = (location: Location) => location.path === unit.path && contains(location, point);
  const include = unit.includes().find(({ location }) => here(location));
  if (include) return [{ path: include.path, line: 1, column: 1, endLine: 1, endColumn: 1 }];

  const { text, lineStarts } = unit.files.get(unit.path)!;
  const { start, end } = wordAt(text, (lineStarts[point.line - 1] ?? text.length) + point.column - 1, /\w/);
  const name = text.slice(start, end);
  if (!name || !['code', 'attribute'].includes(cursorAt(text, start).within)) return [];
  const macro = unit.macro(name);
  if (macro) return [macro.location];

  const around = (at: Span) => unit.pathOf(at) === unit.path && here(unit.locate(at));
  const [, qualifier, operator] =
    /(?:(\w+)(?:<[^;]*>)?\s*)?(::|\.|->)\s*(?:template\s+)?$/.exec(text.slice(Math.max(start - 200, 0), start)) ?? [];
  const local = operator
    ? undefined
    : localsAround(unit.declarations, name, around).findLast((at) => compare(unit.locate(at), point) <= 0);
  if (local) return [unit.locate(local)];

  const all = candidatesIn(unit.declarations, name, []);
  const isMember = ({ owners }: Candidate) => owners.at(-1)?.kind === 'record';
  const preferences: ((one: Candidate) => boolean)[] = !operator
    ? [(one) => isMember(one) && around(one.owners.at(-1)!.at), (one) => !isMember(one)]
    : operator === '::'
      ? [(one) => ownerOf(one) === qualifier]
      : [isMember];
  // `a.x` can only be a member; any other name may be inherited, or stand behind an alias.
  const fallback = operator && operator !== '::' ? [] : all;
  const found = preferences.map((prefers) => all.filter(prefers)).find((some) => some.length > 0) ?? fallback;
  const defined = found.filter(
    (one) => !one.forward || !found.some((other) => !other.forward && ownerOf(other) === ownerOf(one)),
  );
  return [...new Map(defined.map(({ at }) => unit.locate(at)).map((one) => [keyOf(one), one])).values()];
}

/** The parameters and locals of that name in the scopes around the point, outermost first. */
function localsAround(declarations: readonly Declaration[], name: string, around: (at: Span) => boolean): Span[] {
  const found: Span[] = [];
  walk(declarations, (node, parent) => {
    if (node.kind === 'namespace') return true;
    if (node.kind === 'declarations' && parent && around(parent.at)) {
      found.push(
        ...candidatesIn(node.declarations, name, [])
          .filter(({ owners }) => owners.length === 0)
          .map(({ at }) => at),
      );
    }
    if (!around(node.at)) return false;
    const declared = [
      ...('template' in node && typeof node.template === 'object' ? node.template.parameters : []),
      ...(node.kind === 'function' ? node.parameters : node.kind === 'rangeLoop' ? [node.variable] : []),
    ];
    found.push(...declared.filter((one) => one.name === name).map(({ at }) => at));
    return true;
  });
  return found;
}

function candidatesIn(declarations: readonly Declaration[], name: string, owners: Declaration[]): Candidate[] {
  return declarations.flatMap((one): Candidate[] => {
    switch (one.kind) {
      case 'namespace':
        return candidatesIn(one.members, name, [...owners, one]);
      case 'record': {
        const members = candidatesIn(one.members ?? [], name, [...owners, one]);
        return one.name === name ? [{ at: one.nameAt, owners, forward: !one.members }] : members;
      }
      case 'enum': {
        const values = one.enumerators.filter((value) => value.name === name);
        return one.name === name
          ? [{ at: one.nameAt, owners }]
          : values.map(({ at }) => ({ at, owners: one.scoped ? [...owners, one] : owners }));
      }
      case 'function':
        return nameOf(one) === name ? [{ at: one.nameAt, owners, forward: !one.defined }] : [];
      case 'variable':
      case 'alias':
      case 'concept': {
        // The fields of `typedef struct { … } T` hang on its type.
        const inner =
          one.kind === 'concept'
            ? []
            : nodesOf(one.type, 'inlineType')
                .slice(0, 1)
                .map((type) => type.declaration);
        return one.name === name ? [{ at: one.nameAt, owners }] : candidatesIn(inner, name, owners);
      }
      default:
        return [];
    }
  });
}
