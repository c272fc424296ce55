import { mkdtempSync, rmSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { packagedExtension } from './code-server';

/** Packages the extension once for all the files of the suite. */
export default function setup(): () => void {
  const folder = mkdtempSync(join(tmpdir(), 'wavelint-vsix-'));
  process.env.WAVELINT_VSIX = packagedExtension(folder);
  return () => rmSync(folder, { recursive: true, force: true });
}
