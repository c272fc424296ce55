/** Commits, waits and fences. */
import { clockAt } from '../ledger/clocks';
import { type Maker, Signal } from '../step';
import type { Wave } from '../wave';
import { warpgroupSlot } from './products';

export const commitStep: Maker<'commit'> =
  ({ operation }) =>
  (wave) =>
    wave.groups(operation.queue).commit(wave.low);

/** A warpgroup's product cannot be over before all four warps have issued it. */
function awaitProducts(wave: Wave, number: number): Signal {
  const { actor, block, index } = wave;
  const warps = block.waves.slice(index & ~3, (index & ~3) + 4);
  wave.until = () => {
    if (warps.some(({ products }) => products < number)) return false;
    actor.acquire(clockAt(actor.cluster, warpgroupSlot(wave), number));
    return true;
  };
  return Signal.Held;
}

export const waitStep: Maker<'wait'> =
  ({ operation: { queue, onlyReads }, inputs, site }) =>
  (wave) => {
    const covered = wave.groups(queue).wait(wave.low, wave.read(inputs[0]!), site, onlyReads);
    if (queue !== 'warpgroup') return wave.retire(covered, site);
    return covered.length > 0 ? awaitProducts(wave, covered.at(-1)!.time) : undefined;
  };

export const countersStep: Maker<'counters'> =
  ({ operation: { counts }, site }) =>
  (wave) => {
    const counters = wave.counters!;
    wave.retire(counters.wait(counts), site);
    for (const { operation, use } of counters.claims) if (use.counter in counts) operation.wait = site;
  };

/** AMD's compiler drains each counter that it knows to be raised. It does not see what asm has issued. */
function drainForFence(wave: Wave, site: number): void {
  const known = wave.counters?.claims.filter(
    ({ operation }) => operation.mechanism !== 'counter' && operation.time === Infinity,
  );
  if (known?.length)
    wave.retire(wave.counters!.wait(Object.fromEntries(known.map(({ use }) => [use.counter, 0]))), site);
}

export const fenceStep: Maker<'fence'> =
  ({ operation, site }) =>
  (wave) => {
    if (operation.releases && operation.scope !== 'wave') drainForFence(wave, site);
    wave.actor.fence(operation);
  };

export const proxyFenceStep: Maker<'proxyFence'> = () => (wave) => wave.actor.fenceProxy();
