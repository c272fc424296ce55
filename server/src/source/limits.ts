/** What one file, with its includes, may ask of the reader. docs/limits.md gives the largest real values beside these. */
export const LIMITS = {
  fileBytes: 8 << 20,
  /** Characters of preprocessed text. */
  unitSize: 8 << 20,
  /** Declarations outside classes and functions, and the characters of one of them. */
  declarations: 50_000,
  declarationSize: 2 << 20,
  includeDepth: 200,
  includes: 50_000,
  /** Tokens that macro expansion reads or makes. */
  macroTokens: 6_000_000,
  /** Brackets, namespaces, `#if` operands, and macro calls within arguments. */
  nesting: 256,
  /** Levels of the syntax tree; each `else if`, and each operand of a chain, adds one. */
  treeDepth: 1200,
} as const;

/** The message completes "not checked, because". */
export class LimitError extends Error {}

export function tooDeep(what: string): LimitError {
  return new LimitError(`${what} are nested more than ${LIMITS.nesting} deep`);
}
