import { readFileSync } from 'node:fs';
import { dependencyFile, shippedFile } from '../shipped';
import { loadGrammars } from '../source/parse/tree';

let loading: Promise<void> | undefined;

/** Loads the grammars, once. All parsing after that is synchronous. */
export function loadParsers(): Promise<void> {
  const grammar = (name: string) => readFileSync(shippedFile(`grammars/${name}/tree-sitter-${name}.wasm`));
  return (loading ??= loadGrammars(readFileSync(dependencyFile('web-tree-sitter/web-tree-sitter.wasm')), {
    cuda: grammar('cuda'),
    metal: grammar('metal'),
  }));
}
