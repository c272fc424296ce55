import type { AsmOperand, AsmStatement } from '../../source/syntax';
import { placeholdersOf } from '../../targets/amd-asm';
import { amdStatements, type Described } from '../assembly';
import { editorOf, fixOf } from '../fixes/editor';
import { operandOf } from '../outline';
import type { Rule } from '../rule';
import { listOf, quoted } from '../wording';

export const asmMissingEarlyClobber: Rule = {
  id: 'asm-missing-early-clobber',
  severity: 'warning',
  summary: 'An asm output is written before the last read of an input, and may share its register.',
  dialects: ['hip'],
  page: {
    what:
      'In an asm statement of several AMD instructions, an `"=v"`, `"=s"` or `"=a"` output that one ' +
      "instruction writes while a later one still reads an input of the same register file. A load's " +
      'destination counts as written from its issue. Inline PTX is not checked: its registers are virtual, and ' +
      'an output never shares one with an input.',
    why:
      'The compiler assumes that an asm statement reads all its inputs before it writes any output, so it may ' +
      'give both the same register. Two reads then become `ds_read_b32 v1, v1` and `ds_read_b32 v2, v1`, and ' +
      "the second may use the first one's data as its address. Whether it happens depends on whether the input " +
      'is needed afterwards, so this is a warning.',
    fix: 'Mark the output as early-clobber: `"=&v"`.',
    examples: [
      {
        target: 'gfx942',
        code: `
 __device__ float read_pair(uint32_t at) {
   float a, b;
   asm volatile("ds_read_b32 %0, %2\\n"
                "ds_read_b32 %1, %2 offset:256\\n"
                "s_waitcnt lgkmcnt(0)"
-               : "=v"(a), "=v"(b) : "v"(at) : "memory");
+               : "=&v"(a), "=v"(b) : "v"(at) : "memory");
   return a * b;
 }`,
      },
    ],
  },
  *check(subject) {
    for (const { asm, instructions } of subject.once(amdStatements)) {
      const clashes = clashesOf(asm, instructions);
      const [first] = clashes;
      if (!first) continue;
      const { output, input, writer, reader } = first;
      const editor = subject.once(editorOf);
      const outputs = clashes.map((clash) => nameIn(asm, clash.output));
      yield {
        at: subject.typedAt(output.constraintAt),
        message: `\`${writer}\` writes ${outputs[0]} before a later \`${reader}\` reads ${nameIn(asm, input)}, and the two may share a register. Mark ${listOf(outputs)} as "=&${output.constraint.slice(1)}".`,
        related: subject.related([
          [asm.templateAt, 'written early here'],
          [input.at, 'this input is still needed'],
        ]),
        fixes: () => [
          fixOf(
            'Mark the output as early-clobber',
            true,
            ...clashes.map((clash) => editor.substitute(clash.output.constraintAt, /=/, () => '=&')),
          ),
        ],
      };
    }
  },
};

interface Clash {
  output: AsmOperand;
  input: AsmOperand;
  writer: string;
  reader: string;
}

function nameIn({ outputs, inputs }: AsmStatement, operand: AsmOperand): string {
  return operand.value.kind === 'name' ? quoted(operand.value.at) : `\`%${[...outputs, ...inputs].indexOf(operand)}\``;
}

function clashesOf(asm: AsmStatement, instructions: Described[]): Clash[] {
  const named = (texts: (string | undefined)[]) =>
    texts.flatMap((text) => placeholdersOf(text ?? '')).flatMap((name) => operandOf(asm, name) ?? []);
  const accesses = instructions.map(({ instruction: { mnemonic, operands }, effect }) => {
    const written = effect.type === 'memory' ? [effect.destination] : effect.type === 'other' ? effect.writes : [];
    return {
      mnemonic,
      writes: named(operands.filter((_, index) => written.includes(index))),
      reads: named(operands.filter((_, index) => !written.includes(index))),
    };
  });
  const fileOf = ({ constraint }: AsmOperand) => /[vsa]/.exec(constraint)?.[0];
  return asm.outputs.flatMap((output, position) => {
    // An output that an input is tied to already has that input's register.
    const tied = asm.inputs.some(({ constraint }) => [String(position), `[${output.name}]`].includes(constraint));
    if (!/^=[vsa]+$/.test(output.constraint) || tied) return [];
    const index = accesses.findIndex(({ writes }) => writes.includes(output));
    const writer = accesses[index]?.mnemonic;
    if (!writer) return [];
    // The two halves of a dual-issue instruction read their operands together.
    const together =
      writer.startsWith('v_dual_') && /^\s*::/.test(asm.template.slice(instructions[index]!.instruction.end));
    for (const { mnemonic, reads } of accesses.slice(index + (together ? 2 : 1))) {
      const input = reads.find((one) => asm.inputs.includes(one) && fileOf(one) === fileOf(output));
      if (input) return [{ output, input, writer, reader: mnemonic }];
    }
    return [];
  });
}
