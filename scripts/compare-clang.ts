// Preprocesses every GPU translation unit of some folders with Wavelint and with `clang -E`, and compares the tokens:
//   node scripts/run-ts.mjs scripts/compare-clang.ts FOLDER...
// Clang gets the same predefined macros, the folders in which Wavelint found headers, and empty files for the rest.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join, resolve } from 'node:path';
import { isHeaderName, isSourceName } from '../server/src/source/dialect';
import type { SourceUnit } from '../server/src/source/builder';
import type { Sources } from '../server/src/source/file';
import { BUILT_IN, predefinedMacros, readDefinitions } from '../server/src/source/preprocess/prelude';
import { preprocess } from '../server/src/source/preprocess/preprocessor';
import { isSystemHeader } from '../server/src/source/vendor-headers';
import { filesBelow } from '../server/src/workspace/folders';
import { loadParsers } from '../server/src/workspace/parsers';
import { Reader } from '../server/src/workspace/reader';
import { clangTokens, ourTokens } from '../test/support/clang';

const clang = process.env.CLANG ?? 'clang-22';
const builtIn = readDefinitions(BUILT_IN);
await loadParsers();

/** The number of tokens, and where they first differ. */
function compare(unit: SourceUnit, defines: string[], scratch: string): { tokens: number; difference?: string } {
  const found = new Map(unit.includes().map(({ location, name, path }) => [`${location.path} ${name}`, path]));
  const sources: Sources = { include: ({ name }, from) => unit.files.get(found.get(`${from} ${name}`) ?? '') };
  const { dialect } = unit.target;
  const predefined = predefinedMacros(unit.target, defines);
  const output = preprocess(unit.files.get(unit.root)!, { dialect, predefined, sources });

  const [stubs, folders] = [new Set<string>(), new Set<string>()];
  for (const { name, file, probe } of output.includes) {
    if (file?.path.endsWith(name)) folders.add(file.path.slice(0, -name.length));
    else if (file || !probe || isSystemHeader(name, dialect)) {
      // <cuda/std/array> and <cuda/std> may both be wanted, so each stub has a folder of its own, deep enough for `..`.
      const own = join(scratch, name.replace(/\W/g, '_'), 'd/'.repeat(name.split('..').length));
      for (const folder of [own, dirname(join(own, name))]) mkdirSync(folder, { recursive: true });
      writeFileSync(join(own, name), file ? `#include "${file.path}"\n` : '');
      stubs.add(own);
    }
  }
  const prelude = [...predefined.values()].filter(({ name }) => !builtIn.has(name));
  writeFileSync(
    join(scratch, 'prelude.h'),
    prelude.map(({ name, text }) => `#undef ${name}\n#define ${text}\n`).join(''),
  );
  const search = [...stubs, ...folders].map((folder) => `-I${folder}`);
  const theirs = clangTokens(clang, ['-include', join(scratch, 'prelude.h'), ...search, unit.root]).tokens;
  const ours = ourTokens(output);
  const at = [...ours, ''].findIndex((token, index) => token !== (theirs[index] ?? ''));
  const around = (tokens: string[]) => tokens.slice(Math.max(0, at - 8), at + 8).join(' ');
  return {
    tokens: ours.length,
    difference: at < 0 ? undefined : `  ours:  ${around(ours)}\n  clang: ${around(theirs)}`,
  };
}

const rows = process.argv.slice(2).map((folder) => {
  const reader = new Reader({ roots: [folder] });
  const row = { folder, units: 0, agree: 0, tokens: 0 };
  for (const path of filesBelow(resolve(folder), (name) => isSourceName(name) && !isHeaderName(name))) {
    const { unit, settings } = reader.read(path);
    if (!unit) continue;
    const scratch = mkdtempSync(join(tmpdir(), 'wavelint-clang-'));
    try {
      const { tokens, difference } = compare(unit, settings.defines, scratch);
      if (difference) console.log(`${path}\n${difference}`);
      row.units++;
      row.agree += difference ? 0 : 1;
      row.tokens += tokens;
    } finally {
      rmSync(scratch, { recursive: true });
    }
  }
  return row;
});
console.table(rows);
process.exitCode = rows.length && rows.every(({ units, agree }) => units && units === agree) ? 0 : 1;
