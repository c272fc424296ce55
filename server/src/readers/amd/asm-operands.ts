/** The operands of one asm statement, and the text that names them. */
import { resized } from '../../ir/bits';
import { wordsFor } from '../../ir/builder';
import { float, negated } from '../../ir/floats';
import { encoderOf, type FloatFormat, wordsOf } from '../../ir/formats';
import { Unsupported, type Value } from '../../ir/ir';
import { constantOf, type OperandValues, registersOf } from '../../targets/amd-asm';
import type { Amd } from './context';

export interface Bound {
  bits: number;
  value: Value;
}

export class AsmOperands {
  /** The outputs, then the inputs. Writing an output gives it another value. */
  constructor(
    private readonly amd: Amd,
    readonly bound: Bound[],
    /** By input: the output that it is tied to. */
    private readonly ties: ReadonlyMap<number, number>,
  ) {}

  private boundTo(text: string): Bound | undefined {
    const index = Number(/^%[a-z]?(\d+)$/.exec(text)?.[1]);
    return this.bound[this.ties.get(index) ?? index];
  }

  readonly values: OperandValues = (placeholder) => this.amd.b.known(this.boundTo(`%${placeholder}`)?.value[0]);

  number(text: string | undefined, otherwise = 0): number {
    const value = text === undefined ? otherwise : constantOf(text, this.values);
    if (value === undefined) throw new Unsupported();
    return value;
  }

  private named(text: string): Value | undefined {
    const { amd } = this;
    const [range] = /^[vsa](?:cc)?[\d[]/.test(text) ? registersOf(text, this.values) : [];
    if (range?.half) throw new Unsupported();
    if (range)
      return Array.from({ length: range.last - range.first + 1 }, (_, at) =>
        amd.register(range.file + (range.first + at)),
      ).flat();
    if (text === 'vcc') return [...amd.register('vcc_lo'), ...amd.register('vcc_hi')];
    return /^(?:m0|vcc_lo|vcc_hi)$/.test(text) ? amd.register(text) : undefined;
  }

  /** How many words a destination has. */
  wordsOf(text: string): number {
    return this.named(text)?.length ?? wordsFor(this.boundTo(text)?.bits ?? 32);
  }

  /** A constant is made `words` long. `format` is that of the instruction's floats. */
  read(text: string | undefined, words = 1, format?: FloatFormat): Value {
    const { b } = this.amd;
    if (text === undefined) throw new Unsupported();
    const bound = this.boundTo(text);
    if (bound) return bound.value.length < words ? resized(b, bound.value, bound.bits, 32 * words, true) : bound.value;
    // It is copied, since the statement may go on to write it.
    const named = this.named(text);
    if (named) return this.copyOf(named);
    if (text === 'exec' || text === 'exec_lo') return this.amd.ballot([b.word(1)]);
    if (/^-?\d+\.\d*$/.test(text))
      return format === 'f64'
        ? [...wordsOf(Number(text))].map((word) => b.word(word))
        : [b.word(encoderOf(format ?? 'f32')(Number(text)))];
    const [, negative, absolute] = (format && /^-([%v|a].*)|^(?:\||abs\()(.*)[|)]$/.exec(text)) ?? [];
    if (format && negative) return negated(b, format, this.read(negative, words, format));
    if (format && absolute) return float(b, 'fabs', format, [this.read(absolute, words, format)]);
    return b.constant(text === 'null' ? 0 : this.number(text), 32 * words);
  }

  private copyOf(value: Value): Value {
    const copy = this.amd.b.fresh(value.length);
    this.amd.b.assign(copy, value);
    return copy;
  }

  write(text: string | undefined, value: Value): void {
    const { b } = this.amd;
    const [bound, named] = [this.boundTo(text ?? ''), this.named(text ?? '')];
    if (bound) bound.value = resized(b, value, 32 * value.length, bound.bits);
    else if (named) b.assign(named, resized(b, value, 32 * value.length, 32 * named.length));
    else throw new Unsupported();
  }
}
