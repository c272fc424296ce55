import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { format, resolveConfig } from 'prettier';
import { renderRulePage, renderRuleTable } from '../../server/src/rules/pages';
import { RULES, rulePagePath } from '../../server/src/rules/registry';

const INDEX = 'docs/rules.md';
const TABLE = /(?<=<!-- npm run docs:rules writes this table -->\n)[^]*?(?=\n## )/;

/** The text that each generated page should have, by its path from the root. */
export async function ruleDocs(root: string): Promise<Map<string, string>> {
  const index = readFileSync(join(root, INDEX), 'utf8').replace(TABLE, () => `\n${renderRuleTable(RULES)}\n`);
  const pages = new Map([
    [INDEX, index],
    ...RULES.map((rule) => [rulePagePath(rule.id), renderRulePage(rule)] as const),
  ]);
  const options = await resolveConfig(join(root, INDEX));
  for (const [path, text] of pages) pages.set(path, await format(text, { ...options, parser: 'markdown' }));
  return pages;
}
