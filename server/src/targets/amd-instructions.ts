/** What an AMD instruction does, as far as waits are concerned. */
import type { AmdInstruction, OperandValues } from './amd-asm';
import { describeMemory, type AmdMemory } from './amd-memory';
import { describeWait, type AmdWait } from './amd-waits';
import type { AmdFamily } from './architectures';

export type { AmdMemory, AmdWait };

export interface AmdBarrier {
  type: 'barrier';
  /** gfx12 splits `s_barrier` into a signal and a wait. */
  phase: 'both' | 'signal' | 'wait';
  /** The target has no such instruction. */
  missing: boolean;
}

export interface AmdOther {
  type: 'other';
  /** Operand indexes. An accumulator is in both. */
  writes: number[];
  reads: number[];
  /** `jump` and `branch` go to the label in the last operand; `indirect` goes to an address in registers. */
  control?: 'jump' | 'branch' | 'call' | 'indirect' | 'end';
}

export type AmdEffect = AmdMemory | AmdWait | AmdBarrier | AmdOther;

const CONTROL: [RegExp, AmdOther['control']][] = [
  [/^s_branch$/, 'jump'],
  [/^s_cbranch_/, 'branch'],
  [/^s_(?:swap_?pc|call)_[bi]64$/, 'call'],
  [/^s_(?:set_?pc|add_pc)_[bi]64$/, 'indirect'],
  [/^s_(?:endpgm|code_end)/, 'end'],
];
const NO_RESULT =
  /^(?:s_(?:cmp|bitcmp|c?branch|nop|sleep|set|add_pc|delay|clause|wait|sendmsg|trap|endpgm|denorm|round|inst_|[id]cache|ttrace|prefetch|barrier|wakeup)|v_nop|exp)/;
const CARRIES = /^v_(?:(?:add|sub|subrev|addc|subb|subbrev|mad)_co_|div_scale|mad_[iu]64_[iu]32)/;
const SWAPS = /^v_(?:swap_|permlane\d+_swap)/;
const ACCUMULATES =
  /^(?:v_(?:dual_|pk_)?(?:f?mac_|dot\d(?:ac)?c_)|v_(?:smfmac|swmmac|writelane)|s_(?:addk|mulk|cmov|bitset|fmac))/;

/** `values` supplies the `"n"` and `"i"` operands of an asm template. */
export function describeAmd(instruction: AmdInstruction, family: AmdFamily, values?: OperandValues): AmdEffect {
  if (instruction.mnemonic.startsWith('v_')) return describeOther(instruction, family);
  return (
    describeWait(instruction, family, values) ??
    describeBarrier(instruction.mnemonic, family) ??
    describeMemory(instruction, family, values) ??
    describeOther(instruction, family)
  );
}

function describeBarrier(mnemonic: string, family: AmdFamily): AmdBarrier | undefined {
  const found = /^s_barrier(?:_(signal|wait)(?:_isfirst)?)?$/.exec(mnemonic);
  if (!found) return undefined;
  const phase = (found[1] ?? 'both') as AmdBarrier['phase'];
  return { type: 'barrier', phase, missing: (phase === 'both') === family.startsWith('gfx12') };
}

function describeOther({ mnemonic, operands }: AmdInstruction, family: AmdFamily): AmdOther {
  const all = operands.map((_, index) => index);
  const swaps = SWAPS.test(mnemonic);
  // From gfx10 on, v_cmpx writes only the exec mask.
  const none = NO_RESULT.test(mnemonic) || (family !== 'gfx9' && mnemonic.startsWith('v_cmpx'));
  const results = none ? 0 : swaps || CARRIES.test(mnemonic) ? 2 : 1;
  const reads = swaps || ACCUMULATES.test(mnemonic) ? all : all.slice(results);
  const other: AmdOther = { type: 'other', writes: all.slice(0, results), reads };
  const control = mnemonic[0] === 's' && CONTROL.find(([pattern]) => pattern.test(mnemonic))?.[1];
  if (control) other.control = control;
  return other;
}
