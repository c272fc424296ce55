/** The registers that an instruction touches, in 16-bit halves. */
import { registersOf, type AmdInstruction } from '../targets/amd-asm';
import type { AmdEffect } from '../targets/amd-instructions';

/** A run of halves, both ends included. Vector, accumulation and scalar registers follow each other. */
export type Halves = readonly [first: number, last: number];

export interface Operands {
  reads: Halves[];
  /** At once; a load's destination is written later. */
  writes: Halves[];
}

const FILES = 'vas';
const FILE_SIZE = 2048;
const EVERYTHING: Halves[] = [[0, FILES.length * FILE_SIZE]];
const MENTION = /\b(?:[vas]|acc)(?:(\d+)|\[(?:(\d+):(\d+)\])?)/g;

export function isScalar([first]: Halves): boolean {
  return first >= FILES.indexOf('s') * FILE_SIZE;
}

export function overlap(a: Halves, b: Halves): Halves | undefined {
  return a[0] <= b[1] && b[0] <= a[1] ? [Math.max(a[0], b[0]), Math.min(a[1], b[1])] : undefined;
}

/** `v4` or `v[4:7]`. */
export function nameOf(halves: Halves): string {
  const [first, last] = halves.map((half) => (half % FILE_SIZE) >> 1);
  return FILES[Math.floor(halves[0] / FILE_SIZE)]! + (first === last ? first : `[${first}:${last}]`);
}

export function halvesOf(operand: string | undefined, only?: 'l' | 'h'): Halves[] {
  return registersOf(operand ?? '').map(({ file, first, last, half = only }) => {
    const base = FILES.indexOf(file) * FILE_SIZE;
    return [base + first * 2 + (half === 'h' ? 1 : 0), base + last * 2 + (half === 'l' ? 0 : 1)];
  });
}

/** At least the registers that a line names. It is far cheaper than parsing, and rules out most lines. */
export function mentionsIn(text: string): Halves[] {
  const mentions: Halves[] = [];
  MENTION.lastIndex = 0;
  for (let found; (found = MENTION.exec(text));) {
    const first = found[1] ?? found[2];
    if (first === undefined) return EVERYTHING;
    const base = FILES.indexOf(found[0][0]!) * FILE_SIZE;
    mentions.push([base + 2 * Number(first), base + 2 * Number(found[3] ?? first) + 1]);
  }
  return mentions;
}

/**
 * Some instructions name a pair of registers and use one. The compiler leaves the other to hold anything, another
 * load's destination included.
 */
function usedPart({ mnemonic, modifiers }: AmdInstruction, operand: number, halves: Halves): Halves {
  const [first, last] = halves;
  if (last - first !== 3) return halves;
  const [low, high]: [Halves, Halves] = [
    [first, first + 1],
    [first + 2, last],
  ];
  // A 32-bit multiply-add is made with the 64-bit instruction, whose upper result is then dropped.
  if (/^v_mad_(?:co_|nc_)?[iu]64_[iu]32/.test(mnemonic)) return low;
  if (!/^v_pk_\w+_[fb]32$/.test(mnemonic)) return halves;
  const selects = (name: string, usual: string) =>
    (modifiers.get(name)?.match(/[01]/g)?.[operand - 1] ?? usual) === '1';
  const forLow = selects('op_sel', '0');
  const forHigh = mnemonic === 'v_pk_mov_b32' ? forLow : selects('op_sel_hi', '1');
  return forLow !== forHigh ? halves : forLow ? high : low;
}

export function operandsOf(syntax: AmdInstruction, effect: AmdEffect): Operands {
  const at = (indexes: number[], half?: 'l' | 'h') =>
    indexes.flatMap((index) => halvesOf(syntax.operands[index], half));
  if (effect.type === 'other') {
    const reads = effect.reads.flatMap((index) => at([index]).map((halves) => usedPart(syntax, index, halves)));
    return { reads, writes: at(effect.writes) };
  }
  if (effect.type !== 'memory') return { reads: [], writes: [] };
  return {
    reads: [...at([...effect.address, effect.lds?.address ?? -1]), ...at(effect.data, effect.half)],
    writes: [],
  };
}
