/** LLVM's types, as AMDGPU lays them out. In registers a vector is packed bits, and an aggregate its parts in a row. */
import { alignUp } from '../../ir/addresses';
import { wordsFor } from '../../ir/builder';
import { type FloatFormat, widthOf } from '../../ir/formats';
import { Unsupported, type Value } from '../../ir/ir';
import { Tokens } from '../tokens';

export type Type = { bits: number } & (
  | { kind: 'integer' | 'void' }
  | { kind: 'float'; format: FloatFormat }
  | { kind: 'pointer'; space: number }
  | { kind: 'vector' | 'array'; element: Type; count: number }
  | { kind: 'struct'; fields: Type[]; packed: boolean }
);

export interface Typed {
  type: Type;
  value: Value;
  /** It is spelled as a null pointer. */
  isNull?: boolean;
  /** What an argument's attribute says that the pointer is a multiple of. */
  align?: number;
}

export const SPACES = { shared: 3, constant: 4, local: 5 };
const POINTER_BITS: Record<number, number> = { 2: 32, 3: 32, 5: 32, 6: 32, 7: 160, 8: 128, 9: 192 };
const FLOATS: Record<string, FloatFormat> = { half: 'f16', bfloat: 'bf16', float: 'f32', double: 'f64' };

const TOKEN = /[%@c!]?"[^"]*"|[%@!#]?[\w.$+-]+|\S/g;

export function tokensOf(line: string): Tokens {
  return new Tokens(line.match(TOKEN) ?? []);
}

/** The bytes of a quoted string, one character each. */
export function unquoted(token: string): string {
  const text = token.slice(token.indexOf('"') + 1, -1);
  return text.replace(/\\(\\|[\dA-F]{2})/g, (_, code: string) =>
    code === '\\' ? code : String.fromCharCode(Number.parseInt(code, 16)),
  );
}

export function startsType(token: string): boolean {
  return /^(?:i\d+$|[%<[{]|(?:void|ptr|half|bfloat|float|double|metadata|token|label)$)/.test(token);
}

const wholeWords = (type: Type) => 32 * wordsFor(type.bits);

export class Types {
  private readonly named = new Map<string, Type | string>();

  declare(name: string, definition: string): void {
    this.named.set(name, definition);
  }

  read(tokens: Tokens): Type {
    const token = tokens.next();
    if (/^i\d+$/.test(token)) return { kind: 'integer', bits: Number(token.slice(1)) };
    if (Object.hasOwn(FLOATS, token)) return { kind: 'float', format: FLOATS[token]!, bits: widthOf(FLOATS[token]!) };
    if (token === 'ptr') {
      const space = tokens.take('addrspace') ? Number(tokens.all[(tokens.at += 3) - 2]) : 0;
      return { kind: 'pointer', space, bits: POINTER_BITS[space] ?? 64 };
    }
    if (token === '{' || (token === '<' && tokens.take('{'))) {
      const fields = tokens.list('}', () => this.read(tokens));
      const packed = token === '<' && tokens.take('>');
      return { kind: 'struct', fields, packed, bits: fields.reduce((sum, field) => sum + wholeWords(field), 0) };
    }
    if (token === '<' || token === '[') {
      const count = Number(tokens.next());
      tokens.expect('x');
      const element = this.read(tokens);
      tokens.next();
      return token === '<'
        ? { kind: 'vector', element, count, bits: count * element.bits }
        : { kind: 'array', element, count, bits: count * wholeWords(element) };
    }
    const known = this.named.get(token);
    if (typeof known === 'object') return known;
    if (known !== undefined) return this.named.set(token, this.read(tokensOf(known))).get(token) as Type;
    if (/^(?:void|metadata|token|label|opaque)$/.test(token)) return { kind: 'void', bits: 0 };
    throw new Unsupported();
  }
}

export function alignOf(type: Type): number {
  if (type.kind === 'struct') return type.packed ? 1 : Math.max(1, ...type.fields.map(alignOf));
  if (type.kind === 'array') return alignOf(type.element);
  const natural = 2 ** Math.ceil(Math.log2(Math.max(1, type.bits / 8)));
  return type.kind === 'integer' ? Math.min(natural, 8) : natural;
}

/** With the padding that an array of it would have. */
export function sizeOf(type: Type): number {
  if (type.kind === 'array') return type.count * sizeOf(type.element);
  const last = type.kind === 'struct' && type.fields.length > 0 ? partOf(type, type.fields.length - 1) : undefined;
  return alignUp(last ? last.offset + sizeOf(last.type) : Math.ceil(type.bits / 8), alignOf(type));
}

/** A field or an element: its offset in memory, and its first word in registers. */
export function partOf(type: Type, index: number): { type: Type; offset: number; word: number } {
  if (type.kind === 'array' || type.kind === 'vector') {
    const { element } = type;
    return { type: element, offset: index * sizeOf(element), word: index * wordsFor(element.bits) };
  }
  if (type.kind !== 'struct') throw new Unsupported();
  let [offset, word] = [0, 0];
  for (const [at, field] of type.fields.entries()) {
    if (!type.packed) offset = alignUp(offset, alignOf(field));
    if (at === index) return { type: field, offset, word };
    offset += sizeOf(field);
    word += wordsFor(field.bits);
  }
  throw new Unsupported();
}

export function partsOf(type: Type): ReturnType<typeof partOf>[] | undefined {
  const count = type.kind === 'struct' ? type.fields.length : type.kind === 'array' ? type.count : undefined;
  return count === undefined ? undefined : Array.from({ length: count }, (_, index) => partOf(type, index));
}

export function elementOf(type: Type): Type {
  return type.kind === 'vector' ? type.element : type;
}

export function formatOf(type: Type): FloatFormat {
  const element = elementOf(type);
  if (element.kind !== 'float') throw new Unsupported();
  return element.format;
}
