import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { excerpt, runProcess, ToolError } from '../../compile/process';
import { withScratch } from '../../compile/scratch';

const PATIENCE_MS = 60_000;

/** Runs the function of `library` that builds an `@arg` from the buffers' addresses. */
export function construct(
  program: string,
  library: Uint8Array,
  name: string,
  bytes: number,
  addresses: bigint[],
  signal: AbortSignal | undefined,
): Promise<Buffer> {
  return withScratch(async (folder) => {
    const [path, output] = [join(folder, 'host.so'), join(folder, 'value')];
    await writeFile(path, library);
    const words = [path, name, output, bytes, ...addresses].map(String);
    const { code, stdout, stderr } = await runProcess(program, words, { timeoutMs: PATIENCE_MS, cwd: folder, signal });
    if (code === 0) return readFile(output);
    const missing = /undefined symbol: (\w+)/.exec(stderr)?.[1];
    const why = missing
      ? ` It needs \`${missing}\`, and on the CPU there is no vendor's runtime.`
      : excerpt(stderr + stdout);
    throw new ToolError('failed', `The host code of an \`@arg\` failed.${why}`);
  });
}
