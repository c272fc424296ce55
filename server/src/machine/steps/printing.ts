/** `printf`, `assert` and traps. */
import { alignUp } from '../../ir/addresses';
import type { Site } from '../../ir/ir';
import { unsignedOf } from '../../ir/lanes';
import { Halt } from '../hazards';
import { formatted } from '../printf';
import { locate } from '../spans';
import type { Maker } from '../step';
import type { Wave } from '../wave';

const LONGEST_TEXT = 4096;

/** One thread's reading of memory. What is out of bounds is a hazard, and reads as 0. */
function readerOf(wave: Wave, lane: number, site: Site) {
  const number = (address: bigint, bytes: number) => {
    const [low, high] = [Number(BigInt.asIntN(32, address)), Number(address >> 32n)];
    const found = locate(wave, lane, low, high, bytes, { site, writes: false, align: 1 });
    const word = (at: number) =>
      found && at < bytes ? found.region.data.get(found.offset + at, Math.min(4, bytes)) : 0;
    return unsignedOf(word(0), word(4));
  };
  const text = (address: bigint) => {
    let escaped = '';
    for (let at = 0, byte; address && at < LONGEST_TEXT && (byte = number(address + BigInt(at), 1)); at++)
      escaped += String.fromCharCode(Number(byte));
    return escaped;
  };
  return { number, text };
}

/** Text is kept as one character a byte. */
export const printStep: Maker<'print'> =
  ({ operation: { part }, inputs, site }) =>
  (wave) => {
    for (const lane of wave.active) {
      const operand = (at: number) =>
        unsignedOf(wave.read(inputs[2 * at]!, lane), wave.read(inputs[2 * at + 1]!, lane));
      const { number, text } = readerOf(wave, lane, site);
      const parts = wave.messages.get(lane) ?? [];
      if (part === 'packed') {
        let offset = 0;
        const next = (bytes: number) =>
          number(operand(1) + BigInt((offset = alignUp(offset, bytes) + bytes) - bytes), bytes);
        wave.grid.print(formatted(text(operand(0)), next, () => text(next(8))));
      } else if (part === 'end') {
        const next = () => parts.shift() ?? 0n;
        const whole = (value = next()) => (typeof value === 'bigint' ? value : 0n);
        wave.grid.print(
          formatted(
            String(next()),
            () => whole(),
            () => String(next()),
          ),
        );
      } else wave.messages.set(lane, [...parts, part === 'text' ? text(operand(0)) : operand(0)]);
    }
  };

export const trapStep: Maker<'trap'> =
  ({ inputs, site }) =>
  (wave) => {
    const [low, high] = inputs.map((register) => wave.read(register));
    const assertion = low === undefined ? undefined : readerOf(wave, wave.lanes[0]!, site).text(unsignedOf(low, high!));
    wave.grid.hazards.add('trap', site, undefined, () => ({ kind: 'trap', site, by: wave.thread(), assertion }));
    throw new Halt();
  };
