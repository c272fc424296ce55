/** Writes docs/rules/*.md, and the table in docs/rules.md, from the rules themselves. */
import { mkdirSync, readdirSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ruleDocs } from './rule-docs/render';

const root = join(__dirname, '..');
const pages = await ruleDocs(root);
mkdirSync(join(root, 'docs/rules'), { recursive: true });
for (const name of readdirSync(join(root, 'docs/rules'))) {
  if (!pages.has(`docs/rules/${name}`)) rmSync(join(root, 'docs/rules', name));
}
for (const [path, text] of pages) writeFileSync(join(root, path), text);
console.log(`Wrote ${pages.size} pages.`);
