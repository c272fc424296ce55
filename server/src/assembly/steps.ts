/** One function's assembly as a list of steps. Most are arithmetic, which is parsed only if it names a pending register. */
import { constantOf, parseAmdAsm, parseAmdStatements, type AmdInstruction } from '../targets/amd-asm';
import { countersOf, type Counter, type Counts } from '../targets/amd-counters';
import { describeAmd, type AmdEffect, type AmdMemory, type AmdOther } from '../targets/amd-instructions';
import type { AmdFamily } from '../targets/architectures';
import type { AmdLine } from './amd-listing';
import { halvesOf, mentionsIn, operandsOf, type Halves, type Operands } from './registers';

export class Step {
  /** Of a jump or a branch: the index of the step that it goes to, when that is known. */
  target: number | undefined;
  control: AmdOther['control'];
  memory: AmdMemory | undefined;
  destination: Halves | undefined;
  /** What it waits for. A called function begins by draining the counters. */
  counts: Counts | undefined;
  /** It only computes: it has none of the above, and is no barrier. */
  readonly computes: boolean;
  private described: AmdEffect | undefined;
  private mentioned: Halves[] | undefined;
  private touched: Operands | undefined;

  constructor(
    readonly index: number,
    readonly line: AmdLine,
    readonly text: string,
    private readonly family: AmdFamily,
    private parsed?: AmdInstruction,
  ) {
    this.computes = !parsed;
    if (!parsed) return;
    const { effect } = this;
    if (effect.type === 'memory') {
      this.memory = effect;
      if (effect.destination !== undefined)
        this.destination = halvesOf(parsed.operands[effect.destination], effect.half)[0];
    } else if (effect.type === 'wait') {
      this.counts = {};
      for (const counter of Object.keys(effect.counts) as Counter[]) this.counts[counter] = effect.counts[counter] ?? 0;
    } else if (effect.type === 'other') {
      this.control = effect.control;
      if (effect.control === 'call')
        this.counts = Object.fromEntries(countersOf(family).map((counter) => [counter, 0]));
    }
  }

  get syntax(): AmdInstruction {
    return (this.parsed ??= parseAmdAsm(this.text)[0]!);
  }

  get effect(): AmdEffect {
    return (this.described ??= describeAmd(this.syntax, this.family));
  }

  get mentions(): Halves[] {
    return (this.mentioned ??= mentionsIn(this.text));
  }

  get operands(): Operands {
    return (this.touched ??= operandsOf(this.syntax, this.effect));
  }
}

export interface Steps {
  steps: Step[];
  /** What could not be followed. */
  reasons: string[];
}

/** One instruction that can be neither a wait, a memory operation nor a change of control. */
const ARITHMETIC =
  /^\t(?:v_\w+|s_(?:c?mov|add[ck]?_[iuc]|sub|mul|and|or|xor|not|lsh|ashr|bf|bit|cmp|csel|min|max|nop|delay|clause|setprio)\w*) \w(?!.*::)/;
/** The assembler would repeat or drop the lines that follow these, or they are instructions written as data. */
const UNREADABLE = /^\.(?:if|rept|irp|macro|include|(?:long|word|byte|inst|quad)$)/;

/** The lines without block comments, which may span several. */
function textsOf(lines: readonly AmdLine[]): string[] {
  const texts = lines.map((line) => line.text);
  const whole = texts.join('\n');
  if (!whole.includes('/*')) return texts;
  // Past v255, gfx1250 prints the encoded register, and then the real one in a comment.
  const renamed = whole.replace(/v(?:\d+|\[\d+:\d+\])(?:\.[lh])? \/\*(v[^*\n]+)\*\//g, '$1');
  const blank = (found: string) => (found.startsWith('/*') ? found.replace(/./g, ' ') : found);
  return renamed.replace(/(?:;|\/\/).*|\/\*[^]*?(?:\*\/|$)/g, blank).split('\n');
}

export function readSteps(lines: readonly AmdLine[], family: AmdFamily): Steps {
  const steps: Step[] = [];
  const reasons = new Set<string>();
  const labels = new Map<string, number[]>();
  textsOf(lines).forEach((text, row) => {
    if (ARITHMETIC.test(text)) steps.push(new Step(steps.length, lines[row]!, text, family));
    else if (!text.startsWith('\t;') && !text.startsWith(';')) {
      for (const statement of parseAmdStatements(text)) {
        if (statement.type === 'instruction') {
          const { start, end } = statement.instruction;
          steps.push(new Step(steps.length, lines[row]!, text.slice(start, end), family, statement.instruction));
        } else if (statement.type === 'label') {
          if (!labels.get(statement.name)?.push(steps.length)) labels.set(statement.name, [steps.length]);
        } else if (UNREADABLE.test(statement.name)) reasons.add(`an asm statement uses ${statement.name}`);
      }
    }
  });
  for (const step of steps) {
    const problem = !step.computes && resolve(step, steps, labels);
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
    const named = effect.destination === undefined ? undefined : syntax.operands[effect.destination];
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
