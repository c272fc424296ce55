// Holds the check of the assembly against clang's own waits, and the source rules against the check, on seeded kernels.
// usage: npm run bench:assembly -- [--first SEED] [--ordinary COUNT] [--asm COUNT] [--keep FOLDER]
// --keep writes each kernel on which the source rules miss what the assembly shows.
import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { parseArgs } from 'node:util';
import { readAmdAssembly } from '../server/src/assembly/amd-listing';
import { checkFunction } from '../server/src/assembly/check';
import { findTarget } from '../server/src/targets/architectures';
import { assemblyOf } from '../test/assembly/clang';
import { deleteEachWait } from '../test/assembly/deletions';
import { ORDINARY_PRELUDE, ordinaryKernel } from '../test/assembly/generate';
import { compareOn } from '../test/assembly/oracle';

const { values } = parseArgs({
  options: {
    first: { type: 'string', default: '1000' },
    ordinary: { type: 'string', default: '20' },
    asm: { type: 'string', default: '300' },
    keep: { type: 'string' },
  },
});
const seeds = (count: string, skipped = 0) =>
  Array.from({ length: Number(count) }, (_, at) => Number(values.first) + skipped + at);
const BATCH = 50;

for (const target of Number(values.ordinary) ? ['gfx90a', 'gfx942', 'gfx950', 'gfx1100', 'gfx1201'] : []) {
  const family = findTarget(target)!.family!;
  const { text } = await assemblyOf(
    'clang-22',
    target,
    ORDINARY_PRELUDE + seeds(values.ordinary).map(ordinaryKernel).join(''),
  );
  const { functions } = readAmdAssembly(text);
  const alarms = functions.flatMap((compiled) => checkFunction(compiled, family).touches).length;
  const deleted = functions.flatMap((compiled) => deleteEachWait(compiled, family));
  const share = (all: typeof deleted) => `${all.filter(({ caught }) => caught).length} of ${all.length}`;
  const needed = deleted.filter((one) => one.needed);
  console.log(
    `${target}: ${alarms} alarms on ${values.ordinary} kernels; caught ${share(needed)} needed waits deleted (${share(deleted)} of all)`,
  );
  if (alarms || needed.some(({ caught }) => !caught)) process.exitCode = 1;
}

for (const [index, target] of (Number(values.asm) ? ['gfx942', 'gfx1100'] : []).entries()) {
  const all = seeds(values.asm, index * Number(values.asm));
  const compared = [];
  for (let at = 0; at < all.length; at += BATCH) compared.push(...(await compareOn(target, all.slice(at, at + BATCH))));
  const broken = compared.filter(({ inAssembly }) => inAssembly.length);
  const gaps = broken.filter(({ inSource }) => !inSource.length);
  const sourceOnly = compared.filter(({ inAssembly, inSource }) => !inAssembly.length && inSource.length);
  console.log(
    `${target}: the assembly shows a fault in ${broken.length} of ${compared.length} asm kernels; the source rules flag ` +
      `${broken.length - gaps.length} of those, and ${sourceOnly.length} whose build is safe`,
  );
  if (gaps.length) console.log(`  missed seeds: ${gaps.map(({ seed }) => seed).join(' ')}`);
  if (values.keep) mkdirSync(values.keep, { recursive: true });
  for (const { seed, source, inAssembly } of values.keep ? gaps : []) {
    writeFileSync(join(values.keep!, `${target}-${seed}.hip`), `${source}// ${inAssembly[0]!.message}\n`);
  }
}
