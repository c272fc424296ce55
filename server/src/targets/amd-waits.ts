/** Every spelling of an AMD wait that the assembler accepts. */
import { constantOf, type AmdInstruction, type OperandValues } from './amd-asm';
import { counterCapacity, decodeWaitImmediate, hasSplitCounters, type Counter } from './amd-counters';
import type { AmdFamily } from './architectures';

export interface AmdWait {
  type: 'wait';
  /** A counter that is present but undefined has a count that is not constant. "Do not wait" fields are left out. */
  counts: Partial<Record<Counter, number | undefined>>;
  /** The target has no such instruction or counter, so the assembler rejects it. */
  missing: boolean;
  /** gfx12's `s_waitcnt`, which ignores its operand and drains every counter. */
  legacy: boolean;
  /** Counts above what the counter's field holds. */
  tooLarge: { counter: Counter; count: number }[];
}

const FIELD = /(vmcnt|expcnt|lgkmcnt)(_sat)?\(/g;
const SINGLE = /^s_wait(cnt)?_(vmcnt|vscnt|lgkmcnt|expcnt|(?:load|store|ds|km|sample|bvh|async|tensor|x)cnt)(_dscnt)?$/;

export function describeWait(
  { mnemonic, operands }: AmdInstruction,
  family: AmdFamily,
  values?: OperandValues,
): AmdWait | undefined {
  if (!mnemonic.startsWith('s_wait')) return undefined;
  const split = hasSplitCounters(family);
  const wait: AmdWait = { type: 'wait', counts: {}, missing: false, legacy: false, tooLarge: [] };
  const set = (counter: Counter, count: number | undefined, saturates = false) => {
    const capacity = counterCapacity(family, counter);
    if (!capacity) wait.missing = true;
    else if (count === undefined || count < 0) wait.counts[counter] = undefined;
    else if (count < capacity) wait.counts[counter] = count;
    else if (count > capacity && !saturates) wait.tooLarge.push({ counter, count });
  };

  if (mnemonic === 's_wait_idle') {
    return { ...wait, counts: decodeWaitImmediate(family, 0), missing: family === 'gfx9' };
  }
  if (mnemonic === 's_waitcnt') {
    if (split) {
      const missing = family === 'gfx1250';
      return { ...wait, counts: decodeWaitImmediate(family, 0), missing, legacy: !missing };
    }
    const text = operands.join(' ');
    const fields = [...text.matchAll(FIELD)];
    for (const [index, field] of fields.entries()) {
      const body = text.slice(field.index + field[0].length - 1, fields[index + 1]?.index);
      set(field[1] as Counter, constantOf(body.slice(0, body.lastIndexOf(')') + 1), values), Boolean(field[2]));
    }
    if (fields.length) return wait;
    const immediate = constantOf(text, values);
    if (immediate !== undefined) wait.counts = decodeWaitImmediate(family, immediate);
    else wait.counts = { vmcnt: undefined, expcnt: undefined, lgkmcnt: undefined };
    return wait;
  }

  const [, older, counter, paired] = SINGLE.exec(mnemonic) ?? [];
  if (!counter) return undefined;
  wait.missing = older ? split || family === 'gfx9' : !split;
  // The older forms add a register to the count.
  const known = !older || operands.length < 2 || operands[0] === 'null';
  const count = known ? constantOf(operands.at(-1) ?? '', values) : undefined;
  if (paired) {
    set(counter as Counter, count === undefined ? count : (count >> 8) & 63);
    set('dscnt', count === undefined ? count : count & 63);
  } else set(counter as Counter, count);
  return wait;
}
