/** The only file that knows tree-sitter. No wasm tree outlives a parse. */
import { Language, Parser, type TreeCursor } from 'web-tree-sitter';
import type { Dialect } from '../../protocol/findings';
import { LIMITS, LimitError } from '../limits';

export type Grammar = 'cuda' | 'metal';

export function grammarOf(dialect: Dialect): Grammar {
  return dialect === 'metal' ? 'metal' : 'cuda';
}

/** A node of the grammar. Punctuation and keywords leave none. */
export interface Node {
  readonly type: string;
  readonly start: number;
  readonly end: number;
  readonly children: readonly Node[];
  /** It holds a syntax error, other than within one statement of a block or one member of a class. */
  readonly broken: boolean;
}

interface Loaded {
  parser: Parser;
  /** The name of each node type, by its id. */
  types: readonly string[];
}

const loaded = new Map<Grammar, Loaded>();
const CONTAINERS = new Set(['source', 'block', 'members']);
const TOKENS = new Set(['identifier', 'number', 'string', 'primitive', 'qualifier']);
const LEAF: readonly Node[] = [];

export async function loadGrammars(runtime: Uint8Array, grammars: Record<Grammar, Uint8Array>): Promise<void> {
  await Parser.init({ wasmBinary: runtime });
  for (const grammar of ['cuda', 'metal'] as const) {
    const language = await Language.load(grammars[grammar]);
    loaded.set(grammar, { parser: new Parser().setLanguage(language), types: language.types });
  }
}

/** Parses marked text; `place` turns an offset in it into one in the piece. A tree with any error in it is `faulty`. */
export function parseTree(
  grammar: Grammar,
  text: string,
  place: (offset: number) => number,
): Node & { faulty: boolean } {
  const { parser, types } = loaded.get(grammar) ?? {};
  if (!parser || !types) throw new Error('The grammars are not loaded: await loadParsers() first.');
  // Recovery from errors can take quadratic time. The parser reports every 100 steps, and good text needs about one
  // step a character, so this stops it at a point that does not depend on the machine.
  let reports = 200 + text.length / 20;
  const tree = parser.parse(text, null, { progressCallback: () => --reports < 0 });
  if (!tree) {
    parser.reset();
    return { type: 'source', start: place(0), end: place(text.length), children: LEAF, broken: true, faulty: true };
  }
  const cursor = tree.walk();
  try {
    const faulty = tree.rootNode.hasError;
    return { ...copyTree(cursor, types, place, faulty), faulty };
  } finally {
    cursor.delete();
    tree.delete();
  }
}

function copyTree(cursor: TreeCursor, types: Loaded['types'], place: (at: number) => number, faulty: boolean): Node {
  function copy(type: string, depth: number, suspect: boolean): Node {
    if (depth > LIMITS.treeDepth)
      throw new LimitError(`an expression or a chain of statements is more than ${LIMITS.treeDepth} levels deep`);
    const start = place(cursor.startIndex);
    const end = Math.max(start, place(cursor.endIndex - 1) + 1);
    const hasError = suspect && cursor.currentNode.hasError;
    let broken = type === 'ERROR' || (hasError && cursor.nodeIsMissing);
    if (broken || TOKENS.has(type) || !cursor.gotoFirstChild())
      return { type, start, end, children: LEAF, broken: broken || hasError };
    const children: Node[] = [];
    let explained = false;
    do {
      explained ||= hasError && cursor.currentNode.hasError;
      const child = copy(types[cursor.nodeTypeId] ?? 'ERROR', depth + 1, hasError);
      children.push(child);
      broken ||= child.broken && !CONTAINERS.has(type);
    } while (cursor.gotoNextSibling());
    cursor.gotoParent();
    // An error that no child holds is a missing token.
    return { type, start, end, children, broken: broken || (hasError && !explained) };
  }
  return copy(cursor.nodeType, 0, faulty);
}
