import type { Dialect } from '../protocol/findings';
import { assumedTarget } from '../targets/architectures';
import { UnitBuilder } from './builder';
import { SourceFile } from './file';
import type { Declaration } from './syntax';

/** Preprocesses and parses a string that includes nothing. Its declarations belong to no unit. */
export function parseSnippet(text: string, dialect: Dialect): Declaration[] {
  const file = new SourceFile('<snippet>', text);
  return [...new UnitBuilder().build(file, { target: assumedTarget(dialect) }).declarations];
}
