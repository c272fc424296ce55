/** LLVM's operands: names, constants, and the expressions that may be either an instruction or a constant. */
import { joined, resized, split } from '../../ir/bits';
import { type Address, type Builder, wordsFor } from '../../ir/builder';
import { convertFloat, fromInteger, toInteger } from '../../ir/floats';
import { doubleOf, encoderOf, wordsOf } from '../../ir/formats';
import { indexed, integer, isIntegerOperator } from '../../ir/integers';
import { type Register, Unsupported, type Value } from '../../ir/ir';
import type { Tokens } from '../tokens';
import { elementOf, formatOf, partOf, sizeOf, SPACES, startsType, type Type, type Typed, type Types } from './types';

const CASTS = /^(?:trunc|[sz]ext|fptrunc|fpext|fpto[su]i|[su]itofp|ptrto(?:int|addr)|inttoptr|bitcast|addrspacecast)$/;
const VALUE_WORDS =
  /^(?:true|false|null|undef|poison|zeroinitializer|splat|getelementptr|none|asm|add|sub|mul|shl|xor)$/;

export function isCast(opcode: string): boolean {
  return CASTS.test(opcode);
}

/** Applies `one` to each element of vectors, or once to scalars. An operand that is a scalar serves every element. */
export function eachElement(b: Builder, result: Type, operands: Typed[], one: (...elements: Value[]) => Value): Value {
  if (result.kind !== 'vector') return one(...operands.map(({ value }) => value));
  const all = operands.map(({ type, value }) =>
    type.kind === 'vector' ? split(b, value, type.element.bits, type.count) : [value],
  );
  const results = Array.from({ length: result.count }, (_, at) =>
    one(...all.map((elements) => elements[at] ?? elements[0]!)),
  );
  return joined(b, results, result.element.bits);
}

/** Passes over flags and attributes, up to a type. */
export function skipToType(tokens: Tokens): void {
  while (!tokens.done && !startsType(tokens.peek())) skipWord(tokens);
}

function skipWord(tokens: Tokens): void {
  if (tokens.next() === 'align' && tokens.peek() !== '(') tokens.next();
  else if (tokens.take('(')) {
    tokens.until(')');
    tokens.next();
  }
}

export class Operands {
  readonly named = new Map<string, Value>();
  /** By their first words: the products that may be fused into a sum, as the code generator will. */
  readonly products = new Map<Register | undefined, { product: Value; factors: Typed[] }>();
  /** By the low word of a pointer: the pointer that it is a constant distance from. */
  private readonly offsets = new Map<Register, { base: Value; offset: number }>();
  /** By the high word of a 64-bit integer: the word that it is the sign of. */
  private readonly narrow = new Map<Register | undefined, Register>();

  constructor(
    readonly b: Builder,
    readonly types: Types,
    private readonly addressOf: (name: string) => Value,
  ) {}

  typed(tokens: Tokens): Typed {
    skipToType(tokens);
    const type = this.types.read(tokens);
    if (type.kind === 'void') {
      tokens.until(',', ')');
      return { type, value: [] };
    }
    let align: number | undefined;
    while (/^[a-z]\w*$/.test(tokens.peek()) && !VALUE_WORDS.test(tokens.peek()) && !isCast(tokens.peek())) {
      if (tokens.peek() === 'align') align = Number(tokens.peek(1));
      skipWord(tokens);
    }
    const isNull = tokens.peek() === 'null' || (tokens.peek() === 'addrspacecast' && tokens.peek(3) === 'null');
    return { type, value: this.value(tokens, type), isNull, align };
  }

  /** What is undefined is all ones, so that no result can be right by leaning on it. */
  value(tokens: Tokens, type: Type): Value {
    const { b } = this;
    const token = tokens.next();
    if (token[0] === '%') {
      const known = this.named.get(token) ?? b.fresh(wordsFor(type.bits));
      this.named.set(token, known);
      return known;
    }
    if (token[0] === '@') return this.addressOf(token);
    if (/^[-\d]/.test(token))
      return type.kind === 'float' ? this.real(token, type) : b.constant(BigInt(token), type.bits);
    if (/^(?:false|null|zeroinitializer|none)$/.test(token)) return b.constant(0, type.bits);
    if (/^(?:true|undef|poison)$/.test(token))
      return type.kind === 'struct'
        ? type.fields.flatMap(({ bits }) => b.constant(-1, bits))
        : b.constant(-1, type.bits);
    if (token === '<' && type.kind === 'vector')
      return joined(
        b,
        tokens.list('>', () => this.typed(tokens).value),
        type.element.bits,
      );
    if (token === '{' || token === '[')
      return tokens.list(token === '{' ? '}' : ']', () => this.typed(tokens).value).flat();
    while (/^[a-z]/.test(tokens.peek())) {
      if (tokens.peek() === 'inrange') skipWord(tokens);
      else tokens.next();
    }
    tokens.expect('(');
    const value = this.expression(token, tokens, type);
    tokens.expect(')');
    return value;
  }

  private expression(opcode: string, tokens: Tokens, type: Type): Value {
    if (opcode === 'getelementptr') return this.elementPointer(tokens);
    if (isCast(opcode)) return this.cast(opcode, tokens);
    const first = this.typed(tokens);
    if (opcode === 'splat') return eachElement(this.b, type, [first], (element) => element);
    tokens.expect(',');
    if (!isIntegerOperator(opcode)) throw new Unsupported();
    return integer(this.b, opcode, type.bits, first.value, this.typed(tokens).value);
  }

  /** A float is written as the double of its value, and a half or a bfloat as its bits. */
  private real(token: string, type: Type): Value {
    const { b } = this;
    if (/^0x[HR]/.test(token)) return [b.word(Number.parseInt(token.slice(3), 16))];
    const bits = token.startsWith('0x') ? BigInt(token) : undefined;
    const format = formatOf(type);
    if (format === 'f64')
      return bits === undefined ? [...wordsOf(Number(token))].map((word) => b.word(word)) : b.constant(bits, 64);
    const value = bits === undefined ? Number(token) : doubleOf(Number(bits & 0xffff_ffffn), Number(bits >> 32n));
    if (bits === undefined || !Number.isNaN(value)) return [b.word(encoderOf(format)(value))];
    return b.constant(((bits >> 63n) << 31n) | ((bits >> 29n) & 0x7fff_ffffn));
  }

  cast(opcode: string, tokens: Tokens): Value {
    const { b } = this;
    const operand = this.typed(tokens);
    tokens.expect('to');
    const result = this.types.read(tokens);
    if (opcode === 'bitcast') return operand.value;
    const [from, to] = [elementOf(operand.type), elementOf(result)];
    return eachElement(b, result, [operand], (x) => {
      if (opcode === 'fptrunc' || opcode === 'fpext') return convertFloat(b, x, formatOf(from), formatOf(to));
      if (opcode.startsWith('fpto')) return toInteger(b, x, formatOf(from), to.bits, opcode === 'fptosi', 'zero');
      if (opcode.endsWith('tofp')) return fromInteger(b, x, from.bits, opcode === 'sitofp', formatOf(to));
      if (opcode === 'addrspacecast' && from.bits < to.bits) return this.flat({ type: from, value: x });
      const value = resized(b, x, from.bits, to.bits, opcode === 'sext');
      if (opcode === 'sext' && to.bits === 64 && from.bits <= 32) this.narrow.set(value[1], value[0]!);
      return value;
    });
  }

  /** A pointer of any address space as two words. */
  flat({ type, value }: Typed): Value {
    if (type.kind !== 'pointer' || type.bits === 64) return value;
    if (type.space !== SPACES.shared && type.space !== SPACES.local) throw new Unsupported();
    return this.b.inSpace(type.space === SPACES.shared ? 'shared' : 'local', value[0]!);
  }

  /** A constant step from another pointer is left to the access, so that unrolled loops share one address. */
  address({ type, value }: Typed): Address {
    const { base = value, offset = 0 } = this.offsets.get(value[0]!) ?? {};
    return {
      words: this.flat({ type, value: [base[0]!, ...value.slice(1).map((high, at) => base[at + 1] ?? high)] }),
      offset,
    };
  }

  elementPointer(tokens: Tokens): Value {
    const { b } = this;
    skipToType(tokens);
    let type: Type = { kind: 'array', element: this.types.read(tokens), count: 0, bits: 0 };
    tokens.expect(',');
    const pointer = this.typed(tokens);
    const { bits, kind } = pointer.type;
    if (kind !== 'pointer' || bits > 64) throw new Unsupported();
    let [value, constant] = [pointer.value, 0n];
    while (tokens.peek() === ',' && tokens.peek(1)[0] !== '!') {
      tokens.next();
      const given = this.typed(tokens);
      const index = resized(b, given.value, given.type.bits, bits, true);
      const words = index.map((word) => b.known(word));
      const part = partOf(type, type.kind === 'struct' ? words[0]! : 1);
      const stride = sizeOf(part.type);
      if (type.kind === 'struct') constant += BigInt(part.offset);
      else if (!words.includes(undefined))
        constant +=
          BigInt(stride) *
          (words[1] === undefined ? BigInt(words[0]!) : (BigInt(words[1]) << 32n) + BigInt(words[0]! >>> 0));
      else if (bits === 64 && stride < 2 ** 20 && this.narrow.get(index[1]) === index[0])
        value = indexed(b, value, index[0]!, stride);
      else
        value = integer(
          b,
          'add',
          bits,
          value,
          stride === 1 ? index : integer(b, 'mul', bits, index, b.constant(stride, bits)),
        );
      type = part.type;
    }
    const result = integer(b, 'add', bits, value, b.constant(constant, bits));
    const { base = value, offset = 0 } = this.offsets.get(value[0]!) ?? {};
    if (constant !== 0n && Math.abs(offset + Number(constant)) < 2 ** 20 && b.known(result[0]) === undefined)
      this.offsets.set(result[0]!, { base, offset: offset + Number(constant) });
    return result;
  }
}
