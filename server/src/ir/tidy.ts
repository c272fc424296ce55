/** Takes out what a front end made and did not need, and lets values share registers, so that a wave stays in cache. */
import type { BasicBlock, Instruction, Register, Routine } from './ir';
import { MOVE } from './lanes';

/** How often each register is read and written. */
interface Tally {
  reads: Int32Array;
  writes: Int32Array;
}

export function isPure({ operation: { kind } }: Instruction): boolean {
  return kind === 'lane' || kind === 'wave' || kind === 'matrix' || kind === 'special';
}

function tallyOf({ blocks, registers, parameters, constants }: Routine): Tally {
  const [reads, writes] = [new Int32Array(registers), new Int32Array(registers)];
  for (const register of [...parameters, ...constants.keys()]) writes[register]!++;
  for (const { instructions, ending } of blocks) {
    for (const { inputs } of [...instructions, ending]) for (const register of inputs) reads[register]!++;
    for (const { outputs } of instructions) for (const register of outputs) writes[register]!++;
  }
  return { reads, writes };
}

function dropUnused(block: BasicBlock, { reads, writes }: Tally): void {
  const kept: Instruction[] = [];
  for (const instruction of block.instructions.toReversed()) {
    if (!isPure(instruction) || instruction.outputs.some((register) => reads[register]! > 0)) kept.push(instruction);
    else {
      for (const register of instruction.inputs) reads[register]!--;
      for (const register of instruction.outputs) writes[register]!--;
    }
  }
  block.instructions = kept.reverse();
}

/** A result that is only moved somewhere is written there at once. */
function dropMoves(block: BasicBlock, { reads, writes }: Tally): void {
  const kept: Instruction[] = [];
  const [made, touched] = [new Map<Register, number>(), new Map<Register, number>()];
  for (const instruction of block.instructions) {
    const { operation, inputs, outputs } = instruction;
    const [from, to] = [inputs[0]!, outputs[0]!];
    const at = operation.kind === 'lane' && operation.function === MOVE ? made.get(from) : undefined;
    const maker = at === undefined ? undefined : kept[at]!;
    if (
      maker &&
      reads[from] === 1 &&
      writes[from] === 1 &&
      (touched.get(to) ?? -1) <= at! &&
      !maker.outputs.includes(to)
    ) {
      maker.outputs = maker.outputs.map((register) => (register === from ? to : register));
      touched.set(to, at!);
      continue;
    }
    for (const register of [...inputs, ...outputs]) touched.set(register, kept.length);
    for (const register of outputs) made.set(register, kept.length);
    kept.push(instruction);
  }
  block.instructions = kept;
}

/** The registers that are written once, and read only later in the same block. */
function shortLived({ instructions, ending }: BasicBlock, { reads, writes }: Tally): Set<Register> {
  const seen = new Map<Register, number>();
  for (const { inputs, outputs } of [...instructions, { inputs: ending.inputs, outputs: [] }]) {
    for (const register of inputs) if (seen.has(register)) seen.set(register, seen.get(register)! + 1);
    for (const register of outputs) if (writes[register] === 1) seen.set(register, 0);
  }
  return new Set([...seen.keys()].filter((register) => seen.get(register) === reads[register]));
}

export function tidied(routine: Routine): Routine {
  const tally = tallyOf(routine);
  for (const block of routine.blocks.toReversed()) dropUnused(block, tally);
  for (const block of routine.blocks) dropMoves(block, tally);

  const places = new Int32Array(routine.registers).fill(-1);
  const free: Register[] = [];
  let registers = 0;
  const placeOf = (register: Register) =>
    places[register]! < 0 ? (places[register] = registers++) : places[register]!;
  for (const block of routine.blocks) {
    const short = shortLived(block, tally);
    const release = (register: Register) =>
      short.has(register) && tally.reads[register] === 0 && free.push(places[register]!);
    for (const instruction of block.instructions) {
      const { inputs, outputs } = instruction;
      for (const register of outputs) if (short.has(register)) places[register] = free.pop() ?? registers++;
      [instruction.inputs, instruction.outputs] = [inputs.map(placeOf), outputs.map(placeOf)];
      for (const register of inputs) {
        tally.reads[register]!--;
        release(register);
      }
      outputs.forEach(release);
    }
    block.ending.inputs = block.ending.inputs.map(placeOf);
  }
  const parameters = routine.parameters.map(placeOf);
  const used = [...routine.constants].filter(([register]) => places[register]! >= 0);
  const constants = new Map(used.map(([register, word]) => [places[register]!, word]));
  return { ...routine, registers, parameters, constants };
}
