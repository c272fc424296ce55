// Counts the functions that do not parse in the GPU code of some folders, with no configuration:
//   node scripts/run-ts.mjs scripts/parse-folder.ts [--list] FOLDER...
import { resolve } from 'node:path';
import { parseArgs } from 'node:util';
import { isSourceName } from '../server/src/source/dialect';
import { textOf } from '../server/src/source/unit';
import { walk, type SyntaxNode } from '../server/src/source/walk';
import { filesBelow } from '../server/src/workspace/folders';
import { loadParsers } from '../server/src/workspace/parsers';
import { Reader } from '../server/src/workspace/reader';

const { values, positionals } = parseArgs({ allowPositionals: true, options: { list: { type: 'boolean' } } });
await loadParsers();

const rows = positionals.map((folder) => {
  const began = performance.now();
  const reader = new Reader({ roots: [folder] });
  const row = { folder, files: 0, skipped: 0, functions: 0, damaged: 0, 'unparsed declarations': 0 };
  for (const path of filesBelow(resolve(folder), isSourceName)) {
    const { unit, skipped } = reader.read(path);
    if (skipped) console.log(`${path}: not checked, because ${skipped}`);
    row.skipped += skipped ? 1 : 0;
    if (!unit) continue;
    row.files++;
    const isUnparsed = ({ kind, at }: SyntaxNode) => {
      if (!kind.startsWith('unparsed')) return false;
      if (values.list) console.log(`${path}:${unit.locate(at).line}: ${textOf(at).replace(/\s+/g, ' ').slice(0, 160)}`);
      return true;
    };
    walk(unit.declarations, (node) => {
      if (node.kind === 'namespace' || node.kind === 'record') return true;
      if (unit.pathOf(node.at) !== path) return false;
      let damaged = false;
      walk(node, (inner) => void (damaged = isUnparsed(inner) || damaged));
      if (node.kind === 'function' && node.defined) row.functions++;
      if (damaged) row[node.kind === 'function' ? 'damaged' : 'unparsed declarations']++;
      return false;
    });
  }
  const share = `${((100 * row.damaged) / (row.functions || 1)).toFixed(2)}%`;
  return { ...row, share, seconds: Math.round((performance.now() - began) / 100) / 10 };
});
console.table(rows);
