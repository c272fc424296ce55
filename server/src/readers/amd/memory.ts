/** AMD's ways to address memory. */
import type { Address, Builder } from '../../ir/builder';
import { integer, plus } from '../../ir/integers';
import { type Counted, type Register, Unsupported, type Value } from '../../ir/ir';
import { pair, type Scalars } from '../../ir/lanes';
import type { Amd } from './context';
import { EXCHANGES } from './exchanges';

const MOST_BYTES = 64;

const strideOf = (word: number) => (word >>> 16) & 0x3fff;

const addressIn: Scalars = (low, high, index, offset, scalar) => {
  const sum = low + index * strideOf(high) + offset + scalar;
  return pair(sum, (high & 0xffff) + Math.floor(sum / 2 ** 32));
};

/** A raw buffer's records are bytes, and each word of an access is checked by itself. */
const rawLimit: Scalars = (records, offset) => (offset >= records ? 0 : Math.min(records - offset, MOST_BYTES));

/** Through a buffer resource. What lies beyond its records reads as 0 and is not written. `scalar` is not checked. */
export function bufferAddress(
  b: Builder,
  resource: Value,
  index: Register | undefined,
  vector: Register | undefined,
  scalar: Register,
  constant: number,
): Address {
  const [low, high, records] = resource;
  if (records === undefined) throw new Unsupported();
  const offset = plus(b, vector ?? b.word(0), undefined, constant);
  const words = b.compute('buffer', 'uiuuu>w', addressIn, low!, high!, index ?? b.word(0), offset, scalar);
  const [limit] =
    index === undefined
      ? b.compute('raw limit', 'uu>i', rawLimit, records, offset)
      : b.compute('record limit', 'uu>i', (count, at) => (at < count ? MOST_BYTES : 0), records, index);
  return { words, limit };
}

/** The wave names one place in LDS. Each lane's data lands a word after the last lane's, or four words if it is wider. */
export function copyToLds(
  amd: Amd,
  from: Address,
  base: Value,
  offset: number,
  bytes: number,
  origin: Counted['from'],
): void {
  const { b } = amd;
  const options = amd.counted('direct-to-lds', origin);
  if (options.counted!.uses.length === 0) throw new Unsupported();
  const [step] = integer(b, 'mul', 32, [b.special('lane')], [b.word(bytes > 4 ? 16 : 4)]);
  b.copy(from, plus(b, b.across(EXCHANGES.first, base.slice(0, 1))[0]!, step, offset), bytes, options);
}
