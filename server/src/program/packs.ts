import type { TemplateArgument } from '../source/syntax';
import type { Lookup } from './lookup';
import { namesIn } from './mentions';
import { Scope } from './scopes';

/** One scope for each element of the packs that a pattern names, in which each pack's name stands for its element. */
export function expandPack(lookup: Lookup, pattern: TemplateArgument, scope: Scope): Scope[] {
  const packs = [...namesIn(pattern)].flatMap((id) => {
    const found = lookup.unqualified(id, scope);
    return found?.kind === 'pack' || found?.kind === 'locals' ? [{ id, items: found.items }] : [];
  });
  return (packs[0]?.items ?? []).map((_, index) => {
    const each = new Scope(scope.kind === 'block' ? 'block' : 'template', scope, new Map());
    for (const { id, items } of packs) {
      const item = items[index];
      if (item) each.bind(id, item);
    }
    return each;
  });
}
