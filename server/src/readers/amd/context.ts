/** What AMD's builtins and inline asm share within one function. */
import type { AccessOptions, Builder } from '../../ir/builder';
import { type Counted, type Register, Unsupported, type Value, type WaveFunction } from '../../ir/ir';
import type { AmdInstruction, OperandValues } from '../../targets/amd-asm';
import { type MemoryKind, usesOf } from '../../targets/amd-counters';
import { describeWait } from '../../targets/amd-waits';
import type { AmdFamily, Target } from '../../targets/architectures';
import { EXCHANGES, pulling, pushing } from './exchanges';

/** Padding, priorities and cache control. */
const WITHOUT_EFFECT =
  /^(?:[sv]_nop|s_setprio|s_sleep|s_wakeup|s_delay_alu|s_clause|s_waitcnt_depctr|s_wait_alu|s_dcache_\w+|buffer_(?:inv|wb|gl\d_inv)\w*|global_(?:inv|wb)\w*)$/;

export class Amd {
  readonly family: AmdFamily;
  /** `ds_bpermute` and `ds_permute`. On RDNA they stay within 32 lanes. */
  readonly pull: WaveFunction;
  readonly push: WaveFunction;
  private readonly registers = new Map<string, Register>();

  constructor(
    readonly b: Builder,
    readonly target: Target,
  ) {
    this.family = target.family ?? 'gfx9';
    const lanes = this.family === 'gfx9' ? 64 : 32;
    [this.pull, this.push] = [pulling(lanes), pushing(lanes)];
  }

  /** A register that asm names itself, such as `m0` or `v12`. */
  register(name: string): Value {
    if (!this.registers.has(name)) this.registers.set(name, this.b.fresh()[0]!);
    return [this.registers.get(name)!];
  }

  hasWritten(name: string): boolean {
    return this.registers.has(name);
  }

  counted(kind: MemoryKind, from: Counted['from']): AccessOptions {
    return { counted: { uses: usesOf(kind, this.family), from } };
  }

  atomic(kind: MemoryKind, from: Counted['from']): AccessOptions {
    return { ...this.counted(kind, from), ordering: { scope: 'device', acquires: false, releases: false } };
  }

  /** A bit for each lane. */
  ballot(test: Value): Value {
    return this.b.across(EXCHANGES.ballot, test, this.target.waveSize / 32);
  }

  /** The lane's own bit of such a mask. */
  ownBit([low, high]: Value): Register {
    const { b } = this;
    return b.compute(
      'own bit',
      'iii>i',
      (first, second, lane) => ((lane < 32 ? first : second) >>> lane) & 1,
      low!,
      high ?? b.word(0),
      b.special('lane'),
    )[0]!;
  }

  /** Reads a wait, a barrier or a hint. Returns false for anything else. */
  control(instruction: AmdInstruction, values?: OperandValues): boolean {
    const { b, family } = this;
    const { mnemonic, operands } = instruction;
    if (WITHOUT_EFFECT.test(mnemonic)) return true;
    const wait = describeWait(instruction, family, values);
    if (
      wait &&
      (wait.missing || wait.tooLarge.length > 0 || Object.values<number | undefined>(wait.counts).includes(undefined))
    )
      throw new Unsupported();
    const [whole, half] = /^s_barrier(?:_(signal|wait))?$/.exec(mnemonic) ?? [];
    if (wait) b.emit({ kind: 'counters', counts: wait.counts });
    else if (whole && (!half || operands[0] === '-1' || operands[0] === '65535')) {
      // Before gfx90a the compiler drains the counters at every barrier.
      if (this.target.version === 908) b.emit({ kind: 'fence', scope: 'block', acquires: false, releases: true });
      const zero = b.word(0);
      b.emit({ kind: 'barrier', among: 'block', arrives: half !== 'wait', waits: half !== 'signal', aligned: true }, [
        zero,
        zero,
        zero,
      ]);
    } else if (mnemonic === 's_endpgm') b.end('exit');
    else if (mnemonic === 's_trap') b.emit({ kind: 'trap' });
    else return false;
    return true;
  }
}
