/** Runs a compiler's text on the machine, in this process. */
import { APERTURES, ORIGIN } from '../../server/src/ir/addresses';
import { Grid } from '../../server/src/machine/grid';
import { Scheduler } from '../../server/src/machine/scheduler';
import { readModule } from '../../server/src/readers/read';
import { findTarget } from '../../server/src/targets/architectures';

export const addressOf = (index) => ({ low: ORIGIN, high: APERTURES.buffers + 16 * index });

/** The kernel takes a pointer to each of `buffers`, which it changes in place, and then `more`. */
export function runText(
  text,
  target,
  symbol,
  buffers,
  { threads = 32, blocks = 1, cluster = 1, more = [], reversed = false } = {},
) {
  const kernel = readModule(text, findTarget(target)).kernel(symbol);
  const pointers = buffers.map((_, index) => new Uint8Array(Int32Array.from(Object.values(addressOf(index))).buffer));
  const grid = new Grid(kernel, {
    target: findTarget(target),
    grid: [blocks, 1, 1],
    block: [threads, 1, 1],
    cluster: [cluster, 1, 1],
    sharedBytes: 0,
    arguments: [...pointers, ...more],
    buffers: buffers.map(({ buffer, byteLength }, index) => ({
      name: `buffer${index}`,
      high: addressOf(index).high,
      bytes: byteLength,
      data: buffer,
      role: 'both',
    })),
    watched: true,
    reversed,
  });
  new Scheduler(grid, { length: blocks / cluster, at: (index) => index }, { tick() {}, finished() {} }).run();
  return { hazards: grid.hazards.found, output: grid.output };
}
