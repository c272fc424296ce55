/** Rewrites snippets/ from the marked regions of kernels/. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { generateSnippets } from './snippets/generate';

const root = join(__dirname, '..');
for (const [path, text] of generateSnippets(root)) writeFileSync(join(root, path), text);
