/**
 * Holds the machine's meaning of each PTX instruction against a Hopper card. With WAVELINT_RECORD set to a path, it
 * writes the sample there that test/cpu/ptx/card.json keeps.
 */
import assert from 'node:assert/strict';
import { writeFileSync } from 'node:fs';
import { after, before, describe, test } from 'node:test';
import { nativeBackend } from '../../server/src/bench/build/native';
import { Memory } from '../../server/src/bench/gpu/memory';
import { Runner } from '../../server/src/bench/gpu/runner';
import { Session } from '../../server/src/bench/gpu/session';
import { findTarget } from '../../server/src/targets/architectures';
import { inputOf, mismatch, onMachine, outputWords, sampleOf, textOf } from '../cpu/ptx/case';
import { FAMILIES } from '../cpu/ptx/families';
import { findGpu } from './harness';

const SEEDS = 8;
const { device, skip } = findGpu('cuda');

async function openCard() {
  const program = await nativeBackend({ target: findTarget('sm_90a'), settings: {} }, undefined, {}).runner();
  const runner = new Runner(program, [], undefined);
  for (const words of [['device', 0], ['start']]) await runner.ask({ doing: 'opening the GPU' }, ...words);
  return { runner, session: new Session(runner, new Memory(runner, '.'), 10) };
}

async function onCard(session, one, image, input) {
  const { threads = 128, blocks = 1, cluster, map } = one;
  const scalar = map?.scalar ?? 'u32';
  const planOf = (name, words) => ({
    name,
    role: 'in',
    scalar,
    shape: [words * (scalar === 'f16' ? 2 : 1)],
    fill: { kind: 'list', args: [0] },
  });
  const names = ['in', 'out'];
  const plan = {
    grid: [blocks, 1, 1],
    block: [threads, 1, 1],
    cluster: cluster && [cluster, 1, 1],
    shared: 0,
    buffers: [planOf('in', input.length), planOf('out', outputWords(one))],
    arguments: [
      ...names.map((buffer, index) => ({ kind: 'buffer', index, buffer })),
      ...(map ? names : []).map((buffer, at) => ({ ...map, kind: 'tensormap', index: 2 + at, buffer, l2: 0 })),
    ],
  };
  const { memory } = session;
  const launch = await session.define(one.name, { image, symbol: 'check' }, plan, async (own) => ({
    buffer: await memory.obtain(own, ''),
  }));
  await memory.write(launch.buffers.get('in'), { scalar, data: Buffer.from(input.buffer) });
  await memory.set(launch.buffers.get('out'), 0);
  await session.run(launch);
  return new Int32Array(new Uint8Array(await memory.read(launch.buffers.get('out'), scalar)).buffer);
}

void describe(
  'the machine against the card',
  { skip: skip || (device?.architecture !== 'sm_90' && 'it needs sm_90') },
  () => {
    const samples = {};
    let card;
    before(async () => (card = await openCard()));
    after(async () => {
      const recorded = { card: device.name, samples };
      if (process.env.WAVELINT_RECORD)
        writeFileSync(process.env.WAVELINT_RECORD, `${JSON.stringify(recorded, null, 2)}\n`);
      await card.runner.close();
    });

    for (const [family, cases] of Object.entries(FAMILIES)) {
      void test(`${family}: ${cases.length} cases`, async () => {
        const faults = [];
        for (const one of cases) {
          const image = Buffer.from(textOf(one));
          for (let seed = 0; seed < SEEDS; seed++) {
            const theirs = await onCard(card.session, one, image, inputOf(one, seed));
            if (seed === 0) samples[one.name] = sampleOf(one, theirs);
            const fault = mismatch(one, theirs, onMachine(one, seed).output);
            if (fault && !faults.at(-1)?.startsWith(`${one.name}:`)) faults.push(`${one.name}: seed ${seed}: ${fault}`);
          }
        }
        assert.equal(faults.join('\n'), '');
      });
    }
  },
);
