/** Finds the GPUs of this machine by trying to run a kernel on each kind. */
import { execFileSync, type SpawnSyncReturns } from 'node:child_process';
import { join } from 'node:path';
import type { Dialect } from '../../server/src/protocol/findings';
import type { Device } from '../../server/src/protocol/run';
import { CLI, ROOT } from '../run/bench';

export const EXTENSIONS = { cuda: 'cu', hip: 'hip', metal: 'metal' };

const ABSENT = /was not found|No HIP compiler|No NVIDIA driver|No GPU was found|No such GPU/;

/** The device, or why there is none. A GPU that is there and cannot run the kernel is an error. */
export function findGpu(dialect: Dialect): { device?: Device; skip: string | false } {
  const args = [CLI, 'run', join(ROOT, 'kernels', dialect, `saxpy.${EXTENSIONS[dialect]}`), '--format', 'json'];
  try {
    const output = execFileSync(process.execPath, [...args, '--device', '0', '--max-time', '0.01'], {
      encoding: 'utf8',
      stdio: 'pipe',
    });
    return { device: JSON.parse(output).runs[0].device, skip: false };
  } catch (error) {
    const { stderr } = error as SpawnSyncReturns<string>;
    if (ABSENT.test(stderr)) return { skip: stderr.split('\n')[0]! };
    throw error;
  }
}
