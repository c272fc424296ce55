/** Finds the barriers and waits of a file, and deletes one at a time. */
import type { Location } from '../../server/src/protocol/findings';
import { Lines } from '../../server/src/rules/edits';
import { neighbourOf } from '../../server/src/rules/fixes/editor';
import { nameOf, nodesOf, Outline } from '../../server/src/rules/outline';
import type { Statement } from '../../server/src/source/syntax';
import type { Unit } from '../../server/src/source/unit';

export type Kind = 'barrier' | 'wait';

export interface Mutant {
  kind: Kind;
  at: Location;
  code: string;
  /** The function that holds it. */
  owner: string;
}

const CALLS: Record<Kind, RegExp> = {
  barrier: /^(?:__syncthreads|threadgroup_barrier|__builtin_amdgcn_s_barrier)$/,
  wait: /^(?:__pipeline_wait_prior|cp_async_wait|wait_prior|consumer_wait|wait|__builtin_amdgcn_s_wait\w+)$/,
};
const WAVE_BARRIER = /^(?:__syncwarp|simdgroup_barrier)$/;
const INSTRUCTIONS: Record<Kind, RegExp> = {
  barrier: /^(?:s_barrier|bar(?:rier)?(?:\.cta)?\.sync)\b/,
  wait: /^(?:s_wait|(?:cp\.async(?:\.bulk)?|wgmma)\.wait_)/,
};
const MAX_WRAPPERS = 3;

export function mutantsOf(unit: Unit, { waves }: { waves: boolean }): Mutant[] {
  const { functions } = new Outline(unit);
  const matching = (table: Record<Kind, RegExp>, text: string) =>
    (['barrier', 'wait'] as const).find((kind) => table[kind].test(text));

  /** What a statement is, if it does nothing but synchronise, directly or through wrappers. */
  function kindOf(statement: Statement, depth = 0): Kind | undefined {
    if (statement.kind === 'asm') {
      const parts = statement.template.split(/[\n;]/).flatMap((part) => part.trim() || []);
      return allOf(parts.map((part) => matching(INSTRUCTIONS, part)));
    }
    if (depth > 0 && statement.kind === 'block') return allOf(statement.body.map((one) => kindOf(one, depth)));
    if (depth > 0 && statement.kind === 'if') return statement.constexpr ? kindOf(statement.yes, depth) : undefined;
    if (statement.kind !== 'expression' || statement.expression.kind !== 'call') return undefined;
    const name = nameOf(statement.expression.callee);
    if (WAVE_BARRIER.test(name)) return waves ? 'barrier' : undefined;
    const wrapper =
      depth < MAX_WRAPPERS ? functions.find((one) => one.defined && nameOf(one) === name)?.body : undefined;
    return matching(CALLS, name) ?? (wrapper && kindOf(wrapper, depth + 1));
  }

  const lines = new Lines(unit.fileText(unit.path));
  return functions
    .filter(({ at }) => unit.pathOf(at) === unit.path)
    .flatMap((owner) =>
      nodesOf(owner.body, 'asm', 'expression').flatMap((statement) => {
        const kind = kindOf(statement);
        const at = unit.locate(statement.at);
        const before = neighbourOf(statement.at, -1);
        const after = neighbourOf(statement.at, 1);
        // A statement that is only part of a macro's expansion cannot be deleted alone.
        const alone = [before, after].every((span) => {
          const other = span && unit.locate(span);
          return !other || other.line !== at.line || other.column !== at.column;
        });
        const code = kind && lines.text.slice(...lines.offsets(at)).replace(/\s+/g, ' ');
        return kind && code && alone ? [{ kind, at, code, owner: nameOf(owner) }] : [];
      }),
    );
}

function allOf(kinds: (Kind | undefined)[]): Kind | undefined {
  return kinds.includes(undefined) ? undefined : kinds[0];
}

/** Leaves an empty statement, and every other character where it was. */
export function without(text: string, { at }: Mutant): string {
  const [start, end] = new Lines(text).offsets(at);
  return `${text.slice(0, start)};${text.slice(start + 1, end).replace(/[^\r\n]/g, ' ')}${text.slice(end)}`;
}

/** The same seed gives the same sample, in the order of the items. */
export function sample<T>(items: readonly T[], count: number, seed: number): T[] {
  let state = seed >>> 0;
  const next = () => (state = (Math.imul(state, 1664525) + 1013904223) >>> 0) / 2 ** 32;
  let wanted = count;
  return items.filter((_, index) => next() * (items.length - index) < wanted && wanted--);
}
