/** Cuts preprocessed text into pieces, and parses only those that it has not seen. */
import { lowerPiece } from './lower/piece';
import { LIMITS, LimitError, tooDeep } from './limits';
import { outline, type Item, type Stretch } from './parse/outline';
import type { Grammar } from './parse/tree';
import type { Chunk } from './preprocess/chunk';
import type { Declaration, Piece } from './syntax';

/** Where a piece stands in a unit. */
export interface Placement {
  readonly piece: Piece;
  readonly chunks: readonly Chunk[];
  /** In the joined text of the chunks. */
  readonly start: number;
}

export interface Parsed {
  readonly declarations: readonly Declaration[];
  readonly placements: readonly Placement[];
}

interface Copy {
  readonly piece: Piece;
  /** Of a namespace's opening: the namespace as it last stood. */
  declarations: readonly Declaration[];
}

interface Entry {
  /** The same text in another namespace means something else, so it is another piece. The key is scope, then text. */
  readonly key: string;
  readonly scope: string;
  readonly text: string;
  /** A text that a unit holds twice needs two pieces, or they could not be located apart. */
  copies: Copy[];
  /** The last parse that used it, the file that was for, and how many of the copies it took. */
  parse: number;
  path: string;
  taken: number;
  evicted: boolean;
}

/** Characters of cached pieces, and of those among them that only an earlier version of a file had, kept for undo. */
const CAPACITY = 3 << 20;
const UNDO_CAPACITY = 128 << 10;

const weightOf = (entry: Entry) => (entry.key.length + 64) * entry.copies.length;

export class PieceCache {
  private readonly entries = new Map<string, Entry>();
  private readonly stretches = new WeakMap<Chunk, Stretch>();
  private readonly entryOf = new WeakMap<Item, Entry>();
  /** The entries of the latest parse of each of the latest files. */
  private readonly latest = new Map<string, Entry[]>();
  private readonly superseded = new Set<Entry>();
  private weight = 0;
  private parses = 0;

  constructor(private readonly grammar: Grammar) {}

  parse(path: string, chunks: readonly Chunk[]): Parsed {
    const placements: Placement[] = [];
    const used: Entry[] = [];
    const scopes = new Scopes();
    this.parses++;
    for (const stretch of this.stretchesOf(chunks)) {
      let joined: string | undefined;
      const text = () => (joined ??= stretch.chunks.map((chunk) => chunk.text).join(''));
      for (const item of stretch.items) {
        if (item.kind === 'close') {
          scopes.close();
          continue;
        }
        const copy = this.take(item, scopes.name, text, path, used);
        placements.push({ piece: copy.piece, chunks: stretch.chunks, start: item.start });
        if (item.kind === 'open') scopes.open(item.names, copy);
        else scopes.add(copy.declarations);
      }
    }
    this.evict(path, used);
    return { declarations: scopes.finish(), placements };
  }

  /** All are found before any is parsed, so that a unit past a limit is refused quickly. */
  private stretchesOf(chunks: readonly Chunk[]): Stretch[] {
    const stretches: Stretch[] = [];
    const imbalance = chunks.reduce((open, chunk) => open + chunk.braces, 0);
    let count = 0;
    for (let index = 0; index < chunks.length; index += stretches.at(-1)!.chunks.length) {
      stretches.push(this.stretchAt(chunks, index, imbalance));
      if ((count += stretches.at(-1)!.items.length) > LIMITS.declarations)
        throw new LimitError(`it has more than ${LIMITS.declarations.toLocaleString('en-US')} declarations`);
    }
    return stretches;
  }

  private stretchAt(chunks: readonly Chunk[], first: number, imbalance: number): Stretch {
    const known = this.stretches.get(chunks[first]!);
    if (known?.chunks.every((chunk, index) => chunk === chunks[first + index])) return known;
    const stretch = outline(chunks, first, imbalance);
    if (stretch.selfContained) this.stretches.set(chunks[first]!, stretch);
    return stretch;
  }

  private take(
    item: Exclude<Item, { kind: 'close' }>,
    scope: string,
    joined: () => string,
    path: string,
    used: Entry[],
  ): Copy {
    let entry = this.entryOf.get(item);
    if (!entry || entry.evicted || entry.scope !== scope) {
      entry = this.entryFor(scope, joined().slice(item.start, item.end));
      this.entryOf.set(item, entry);
    }
    if (entry.parse !== this.parses) {
      entry.parse = this.parses;
      entry.path = path;
      entry.taken = 0;
      used.push(entry);
    }
    if (entry.taken === entry.copies.length) {
      const piece = { text: entry.text };
      const declarations = item.kind === 'open' ? [] : lowerPiece(this.grammar, piece, item.bodies);
      this.weight -= weightOf(entry);
      entry.copies.push({ piece, declarations });
      this.weight += weightOf(entry);
    }
    return entry.copies[entry.taken++]!;
  }

  private entryFor(scope: string, slice: string): Entry {
    const key = `${scope}\n${slice}`;
    let entry = this.entries.get(key);
    if (!entry) {
      // Cut from the key, since the slice would keep the whole of this version of the file alive.
      const text = key.slice(scope.length + 1);
      entry = { key, scope, text, copies: [], parse: 0, path: '', taken: 0, evicted: false };
      this.entries.set(key, entry);
    }
    return entry;
  }

  private evict(path: string, used: Entry[]): void {
    for (const entry of this.superseded) if (entry.parse === this.parses) this.superseded.delete(entry);
    for (const entry of this.latest.get(path) ?? [])
      if (entry.parse !== this.parses && entry.path === path && !entry.evicted) this.superseded.add(entry);
    this.latest.delete(path);
    this.latest.set(path, used);
    if (this.latest.size > 16) this.latest.delete(this.latest.keys().next().value!);

    let undo = 0;
    for (const entry of [...this.superseded].reverse()) if ((undo += weightOf(entry)) > UNDO_CAPACITY) this.drop(entry);
    if (this.weight <= CAPACITY) return;
    for (const entry of [...this.entries.values()].sort((a, b) => a.parse - b.parse)) {
      if (this.weight <= CAPACITY * 0.75 || entry.parse === this.parses) break;
      this.drop(entry);
    }
  }

  private drop(entry: Entry): void {
    this.weight -= weightOf(entry);
    this.entries.delete(entry.key);
    this.superseded.delete(entry);
    entry.evicted = true;
    entry.copies = [];
  }
}

type Names = Extract<Item, { kind: 'open' }>['names'];

/** Nests declarations in their namespaces. A namespace whose members did not change stays the same object. */
class Scopes {
  private members: Declaration[] = [];
  private readonly stack: { names: Names; copy: Copy; outer: Declaration[]; name: string }[] = [];
  private depth = 0;

  /** Of the innermost namespace, in full. */
  get name(): string {
    return this.stack.at(-1)?.name ?? '';
  }

  add(declarations: readonly Declaration[]): void {
    for (const declaration of declarations) this.members.push(declaration);
  }

  open(names: Names, copy: Copy): void {
    if ((this.depth += names.length) > LIMITS.nesting) throw tooDeep('namespaces');
    const name = this.name + names.map((one) => `${one.inline ? 'inline ' : ''}${one.name}::`).join('');
    this.stack.push({ names, copy, outer: this.members, name });
    if (names.length) this.members = [];
  }

  close(): void {
    const { names, copy, outer } = this.stack.pop() ?? {};
    if (!names?.length || !copy || !outer) return;
    this.depth -= names.length;
    let before = copy.declarations;
    for (const _ of names) before = before[0]?.kind === 'namespace' ? before[0].members : [];
    const { members } = this;
    if (
      !copy.declarations.length ||
      before.length !== members.length ||
      before.some((one, at) => one !== members[at])
    ) {
      const at = { piece: copy.piece, start: 0, end: copy.piece.text.length };
      copy.declarations = names.reduceRight<Declaration[]>(
        (inner, { name, inline }) => [{ kind: 'namespace', at, name, inline, members: inner }],
        members,
      );
    }
    this.members = outer;
    this.add(copy.declarations);
  }

  finish(): Declaration[] {
    while (this.stack.length) this.close();
    return this.members;
  }
}
