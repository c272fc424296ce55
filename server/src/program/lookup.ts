/** Finds what an identifier stands for: through scopes, bases, `using` declarations and `using namespace`. */
import type { Name } from '../source/syntax';
import { type Entity, lastId, type Scope } from './scopes';

export class Lookup {
  private readonly following = new Set<Name>();

  constructor(private readonly resolve: (name: Name, scope: Scope) => Entity | undefined) {}

  /** Functions of enclosing namespaces are offered together, which also stands in for argument-dependent lookup. */
  unqualified(id: string, from: Scope): Entity | undefined {
    let functions: Entity | undefined;
    for (let scope: Scope | undefined = from; scope; scope = scope.parent) {
      const found = this.member(id, scope);
      if (!found) continue;
      if (!functions && (found.kind !== 'functions' || scope.kind === 'record')) return found;
      functions = merge(functions, found);
    }
    return functions;
  }

  member(id: string, scope: Scope, seen?: Set<Scope>): Entity | undefined {
    let found = scope.names?.get(id);
    if (found && found.kind !== 'functions')
      return found.kind === 'link' ? this.follow(found.target, found.scope) : found;
    for (const link of scope.links ?? []) if (lastId(link) === id) found = merge(found, this.follow(link, scope));
    for (const base of scope.record?.bases() ?? []) {
      if (!found && base.kind === 'record') found = this.member(id, base.scope);
    }
    if (!scope.imports) return found;
    seen ??= new Set();
    seen.add(scope);
    for (const imported of this.importsOf(scope, scope.imports)) {
      if (!seen.has(imported)) found = merge(found, this.member(id, imported, seen));
    }
    return found;
  }

  private importsOf(scope: Scope, names: Name[]): Scope[] {
    const known = scope.memo.get(names) as Scope[] | undefined;
    if (known && scope.kind !== 'block') return known;
    const scopes: Scope[] = [];
    if (scope.kind !== 'block') scope.memo.set(names, scopes);
    for (const name of names) {
      const found = this.follow(name, scope);
      if (found?.kind === 'namespace' && !scopes.includes(found.scope)) scopes.push(found.scope);
    }
    return scopes;
  }

  private follow(name: Name, scope: Scope): Entity | undefined {
    if (this.following.has(name)) return undefined;
    this.following.add(name);
    try {
      return this.resolve(name, scope);
    } finally {
      this.following.delete(name);
    }
  }
}

function merge(first: Entity | undefined, second: Entity | undefined): Entity | undefined {
  if (first?.kind !== 'functions' || second?.kind !== 'functions' || first === second) return first ?? second;
  return { kind: 'functions', overloads: [...new Set([...first.overloads, ...second.overloads])] };
}
