/** The outline of one file. */
import type { Location } from '../protocol/findings';
import { nameOf } from '../rules/outline';
import type { Declaration, Span } from '../source/syntax';
import type { Unit } from '../source/unit';
import { between, compare, endOf } from './locations';

export interface FileSymbol {
  name: string;
  detail?: string;
  kind: 'function' | 'method' | 'variable' | 'field' | 'record' | 'enum' | 'enumerator' | 'alias' | 'namespace';
  /** The name, and all of the declaration. */
  location: Location;
  whole: Location;
  children: FileSymbol[];
}

export function symbolsOf(unit: Unit): FileSymbol[] {
  function symbol(
    name: string,
    kind: FileSymbol['kind'],
    at: Span,
    nameAt: Span,
    children: FileSymbol[] = [],
  ): FileSymbol {
    const [all, location] = [unit.locate(at), unit.locate(nameAt)];
    // A namespace's own span may be only its head. An editor wants each range to hold those below it.
    const parts = [all, location, ...children.map(({ whole }) => whole)];
    const whole = between(all.path, parts.toSorted(compare)[0]!, parts.map(endOf).sort(compare).at(-1)!);
    return { name: name || '(unnamed)', kind, location, whole, children };
  }

  function list(declarations: readonly Declaration[], member: boolean): FileSymbol[] {
    return declarations.flatMap((one): FileSymbol | FileSymbol[] => {
      const own = unit.pathOf(one.at) === unit.path;
      if (one.kind === 'namespace') {
        const children = list(one.members, false);
        return own ? symbol(one.name, 'namespace', one.at, one.at, children) : children;
      }
      if (!own) return [];
      switch (one.kind) {
        case 'function': {
          const found = symbol(nameOf(one), member ? 'method' : 'function', one.at, one.nameAt);
          return { ...found, detail: one.kernel ? 'kernel' : undefined };
        }
        case 'variable':
          return symbol(one.name, member ? 'field' : 'variable', one.at, one.nameAt);
        case 'record':
          return one.members ? symbol(one.name, 'record', one.at, one.nameAt, list(one.members, true)) : [];
        case 'enum': {
          const values = one.enumerators.map(({ name, at }) => symbol(name, 'enumerator', at, at));
          return symbol(one.name, 'enum', one.at, one.nameAt, values);
        }
        case 'alias':
        case 'concept':
          return symbol(one.name, 'alias', one.at, one.nameAt);
        default:
          return [];
      }
    });
  }

  return list(unit.declarations, false);
}
