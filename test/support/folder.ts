import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A repository of these files that lasts as long as the test. */
export function folderOf(files: Record<string, string | Uint8Array>) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), 'wavelint-test-')));
  onTestFinished(() => rmSync(root, { recursive: true, force: true }));
  const path = (name: string) => join(root, name);
  function write(name: string, content: string | Uint8Array): string {
    mkdirSync(dirname(path(name)), { recursive: true });
    writeFileSync(path(name), content);
    return path(name);
  }
  mkdirSync(path('.git'));
  for (const [name, content] of Object.entries(files)) write(name, content);
  return { root, path, write };
}

/** Reads its neighbour's slot on line 4, with no barrier after the write. */
export const RACY = `__global__ void __launch_bounds__(128) shift(float* out) {
  __shared__ float tile[128];
  tile[threadIdx.x] = out[threadIdx.x];
  out[threadIdx.x] = tile[(threadIdx.x + 64) % 128];
}
`;

export const SOUND = RACY.replace('  out[threadIdx.x] =', '  __syncthreads();\n  out[threadIdx.x] =');
