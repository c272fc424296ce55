import type { Declaration, FunctionDeclaration } from '../../source/syntax';
import type { Unit } from '../../source/unit';
import type { Trace } from '../report';
import { flattened, namesDeclared, usersOf, wordsOf } from './users';

export interface Entry {
  /** All else that the traces rest on: the depth, the launch comment and the steps allowed. */
  key: string;
  traces: Trace[];
  entered: FunctionDeclaration[];
  steps: number;
}

/** The traces of one file, kept across edits for as long as nothing that they could depend on changes. */
export class TraceCache {
  private readonly entries = new Map<FunctionDeclaration, Map<string, Entry>>();
  private declarations = new Set<Declaration>();
  private context = '';

  /** Drops what the changes since the last unit may have made stale. */
  update(unit: Unit): void {
    const all = flattened(unit.declarations);
    const now = new Set(all);
    const changed = [
      ...all.filter((one) => !this.declarations.has(one)),
      ...[...this.declarations].filter((one) => !now.has(one)),
    ];
    const context = JSON.stringify([unit.target, unit.missingIncludes]);
    // Nothing on the device calls a kernel, so a change to one stops there.
    const causes = changed.filter((one) => one.kind !== 'function' || !one.kernel);
    const names = causes.map(namesDeclared);
    if (context !== this.context || names.includes(undefined)) this.entries.clear();
    this.context = context;
    this.declarations = now;
    if (!this.entries.size) return;
    const stale = new Set([
      ...changed,
      ...usersOf(
        all,
        names.flatMap((some) => some ?? []),
      ),
    ]);
    // What launches or instantiates a function gives it its arguments, so staleness also flows from users to it.
    const named = new Set<string>();
    const others = all.filter(
      (one) => one.kind !== 'function' || !(one.kernel || one.specifiers.includes('__device__')),
    );
    for (let fresh = [...stale].filter((one) => one.kind !== 'function' || !one.kernel); fresh.length;) {
      const words = new Set(fresh.flatMap((one) => [...wordsOf(one)]).filter((word) => !named.has(word)));
      for (const word of words) named.add(word);
      const host = unit.target.dialect === 'metal' ? [] : others;
      fresh = host.filter((one) => one.kind === 'function' && namesDeclared(one)?.some((name) => words.has(name)));
    }
    for (const declaration of this.entries.keys()) {
      const launched = declaration.kernel && namesDeclared(declaration)?.some((name) => named.has(name));
      const member = !now.has(declaration) && causes.length > 0;
      if (stale.has(declaration) || launched || member) this.entries.delete(declaration);
    }
  }

  get(declaration: FunctionDeclaration, key: string): Entry | undefined {
    return this.entries.get(declaration)?.get(key);
  }

  set(declaration: FunctionDeclaration, entry: Entry): void {
    const own = [...(this.entries.get(declaration) ?? [])].slice(-1);
    this.entries.set(declaration, new Map([...own, [entry.key, entry]]));
  }
}
