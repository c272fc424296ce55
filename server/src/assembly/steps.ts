/** One function's assembly as a list of steps, each with the registers that it touches. */
import { constantOf, parseAmdStatements, registersOf, type AmdInstruction } from '../targets/amd-asm';
import { describeAmd, type AmdEffect } from '../targets/amd-instructions';
import type { AmdFamily } from '../targets/architectures';
import type { AmdLine } from './amd-listing';

/** A run of 16-bit register halves, both ends included. Vector, accumulation and scalar registers follow each other. */
export type Halves = readonly [first: number, last: number];

interface Decoded {
  syntax: AmdInstruction;
  effect: AmdEffect;
  reads: Halves[];
  /** At once; a load's destination is written later. */
  writes: Halves[];
  destination: Halves | undefined;
}

export interface Step extends Decoded {
  index: number;
  line: AmdLine;
  /** Of a jump or a branch: the index of the step that it goes to, when that is known. */
  target?: number | undefined;
}

export interface Steps {
  steps: Step[];
  /** What could not be followed. */
  reasons: string[];
}

const FILES = ['v', 'a', 's'] as const;
const FILE_SIZE = 2048;
/** The assembler would repeat or drop the lines that follow these. */
const STRUCTURAL = /^\.(?:if|rept|irp|macro|include)/;
/** Instructions written as data. */
const RAW_ENCODING = /^\.(?:long|word|byte|inst|quad)$/;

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

function halvesOf(operand: string | undefined, only?: 'l' | 'h'): Halves[] {
  return registersOf(operand ?? '').map(({ file, first, last, half = only }) => {
    const base = FILES.indexOf(file) * FILE_SIZE;
    return [base + first * 2 + (half === 'h' ? 1 : 0), base + last * 2 + (half === 'l' ? 0 : 1)];
  });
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

function decode(syntax: AmdInstruction, family: AmdFamily): Decoded {
  const effect = describeAmd(syntax, family);
  const at = (indexes: number[]) => indexes.flatMap((index) => halvesOf(syntax.operands[index]));
  if (effect.type === 'other') {
    const reads = effect.reads.flatMap((index) => at([index]).map((halves) => usedPart(syntax, index, halves)));
    return { syntax, effect, reads, writes: at(effect.writes), destination: undefined };
  }
  if (effect.type !== 'memory') return { syntax, effect, reads: [], writes: [], destination: undefined };
  const { address, data, lds, half } = effect;
  const reads = at(lds?.address === undefined ? address : [...address, lds.address]);
  for (const index of data) reads.push(...halvesOf(syntax.operands[index], half));
  const [destination] = halvesOf(syntax.operands[effect.destination ?? -1], half);
  return { syntax, effect, reads, writes: [], destination };
}

/** Past v255, gfx1250 prints the encoded register, and then the real one in a comment. */
function withHighRegisters(text: string): string {
  return text.includes('/*v') ? text.replace(/v(?:\d+|\[\d+:\d+\])(?:\.[lh])? \/\*(v[^*]+)\*\//g, '$1') : text;
}

export function readSteps(lines: readonly AmdLine[], family: AmdFamily): Steps {
  const steps: Step[] = [];
  const reasons = new Set<string>();
  const labels = new Map<string, number[]>();
  const text = lines.map((line) => withHighRegisters(line.text)).join('\n');
  let row = 0;
  let rowEnd = text.indexOf('\n');
  for (const statement of parseAmdStatements(text)) {
    if (statement.type === 'label') {
      const places = labels.get(statement.name) ?? [];
      places.push(steps.length);
      labels.set(statement.name, places);
    } else if (statement.type === 'directive') {
      if (STRUCTURAL.test(statement.name) || RAW_ENCODING.test(statement.name)) {
        reasons.add(`an asm statement uses ${statement.name}`);
      }
    } else {
      for (; rowEnd >= 0 && statement.instruction.start > rowEnd; row++) rowEnd = text.indexOf('\n', rowEnd + 1);
      steps.push({ ...decode(statement.instruction, family), index: steps.length, line: lines[row]! });
    }
  }
  for (const step of steps) {
    const problem = resolve(step, steps, labels);
    if (problem) reasons.add(problem);
  }
  return { steps, reasons: [...reasons] };
}

/** Sets a step's target. Returns what keeps the step from being followed, if anything does. */
function resolve(step: Step, steps: Step[], labels: Map<string, number[]>): string | undefined {
  const { effect, syntax, index } = step;
  if (effect.type === 'wait') {
    return Object.values<number | undefined>(effect.counts).includes(undefined)
      ? "a wait's count is not a number"
      : undefined;
  }
  if (effect.type === 'memory') {
    const named = syntax.operands[effect.destination ?? -1];
    const lost = named !== undefined && !step.destination && !/^(?:vcc|exec|m0|null)/.test(named);
    return lost ? "a load's destination is not a numbered register" : undefined;
  }
  if (effect.type !== 'other' || !effect.control || effect.control === 'call' || effect.control === 'end') return;
  if (effect.control === 'indirect') {
    // A long branch adds the distance of a label to the program counter, and then jumps there.
    const near = steps.slice(Math.max(0, index - 6), index + 1).map((one) => one.syntax.operands.join());
    const label = /(\.LBB\w+)-\.Lpost_\w+pc/.exec(near.reverse().join())?.[1];
    step.target = labels.get(label ?? '')?.[0];
    const returns = !step.line.inline && syntax.operands[0] === 's[30:31]';
    return step.target === undefined && !returns ? 'it jumps to a computed address' : undefined;
  }
  const name = syntax.operands.at(-1) ?? '';
  const [, digits, direction] = /^(\d+)([bf])$/.exec(name) ?? [];
  const places = labels.get(digits ?? name) ?? [];
  step.target =
    direction === 'b' ? places.findLast((at) => at <= index) : places.find((at) => !direction || at > index);
  if (step.target !== undefined) return undefined;
  return constantOf(name) === undefined ? 'it branches out of the function' : 'it branches by a number of words';
}
