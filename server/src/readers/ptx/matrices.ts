/** NVIDIA's matrix instructions, and how their operands lie in a warp's lanes. */
import { joined, select, split } from '../../ir/bits';
import { compare, indexed } from '../../ir/integers';
import { type Register, Unsupported, type WaveFunction, type WaveView } from '../../ir/ir';
import {
  bitsOfElement,
  type ElementType,
  type Fragment,
  fragment,
  type Layout,
  type MatrixProduct,
} from '../../ir/matrices';
import { commitOrWait } from './asynchronous';
import type { Handlers, Statement } from './statement';
import { meet } from './warps';

/**
 * A fragment is made of tiles of 8 rows, in which four lanes share a row and each holds `run` neighbouring elements.
 * Tiles follow each other down the rows first, or along the columns. Elements beyond the matrix repeat it.
 */
function tiles(rows: number, columns: number, run: number, downFirst: boolean): Layout {
  const [down, along] = [rows / 8, columns / (4 * run)];
  return (lane, element) => {
    const tile = Math.floor(element / run) % (down * along);
    const [row, column] = downFirst ? [tile % down, Math.floor(tile / down)] : [Math.floor(tile / along), tile % along];
    return [8 * row + (lane >> 2), run * (4 * column + (lane & 3)) + (element % run)];
  };
}

interface Shape {
  m: number;
  n: number;
  k: number;
}

function shapeOf({ parts }: Statement): Shape {
  const [, m, n, k] = parts.map((part) => /^m(\d+)n(\d+)k(\d+)$/.exec(part)).find(Boolean) ?? [];
  if (!k || parts.some((part) => /^(?:sp|b1$|kind::|block_scale)/.test(part))) throw new Unsupported();
  return { m: Number(m), n: Number(n), k: Number(k) };
}

/** `wmma` gives a lane 16 halves of A or B, whatever their shape. */
function fragmentOf(role: 'a' | 'b' | 'c', { m, n, k }: Shape, type: string, wmma = false): Fragment {
  const element = type as ElementType;
  if (role === 'c') return fragment(element, 32, (m * n) / 32, n, tiles(m, n, 2, true));
  const [rows, run] = [role === 'a' ? m : n, Math.max(1, 32 / bitsOfElement(element))];
  if (k < 4 * run) throw new Unsupported();
  return fragment(element, 32, wmma && type === 'f16' ? 16 : (rows * k) / 32, k, tiles(rows, k, run, role === 'a'));
}

const products = new Map<string, MatrixProduct>();

/** `types` are D's, A's, B's and C's. */
function productOf(s: Statement, shape: Shape, [d, a, b, c]: (string | undefined)[], negates = false): MatrixProduct {
  const [key, wmma] = [`${s.parts.join('.')} ${negates}`, s.parts[0] === 'wmma'];
  if (!products.has(key)) {
    const operands = {
      a: fragmentOf('a', shape, a!, wmma),
      b: fragmentOf('b', shape, b!, wmma),
      c: fragmentOf('c', shape, c!),
      d: fragmentOf('c', shape, d!),
    };
    products.set(key, { ...shape, ...operands, batches: 1, negates, saturates: s.has('satfinite') });
  }
  return products.get(key)!;
}

const registerType = ({ type }: Fragment) => (type === 'f64' || type === 'f32' ? type : 'b32');

function multiply(s: Statement): void {
  const { types } = s;
  const product = productOf(s, shapeOf(s), types.length === 2 ? [types[0], 'f16', 'f16', types[1]] : types);
  const inputs = [product.a, product.b, product.c].flatMap((one, at) => s.vector(at + 1, registerType(one)));
  if (inputs.length !== product.a.words + product.b.words + product.c.words) throw new Unsupported();
  meet(s);
  s.writeVector(s.b.emit({ kind: 'matrix', product }, inputs, product.d.words), registerType(product.d));
}

/** `wmma.load` and `wmma.store`, an element at a time. */
function moveFragment(s: Statement): void {
  const { b, type } = s;
  const role = s.among('a', 'b') ?? 'c';
  const shape = shapeOf(s);
  const held = fragmentOf(role, shape, type, true);
  const { bits, count, places } = held;
  if (bits < 8) throw new Unsupported();
  const [rows, columns] = [role === 'b' ? shape.n : shape.m, role === 'c' ? shape.n : shape.k];
  // B is held transposed.
  const byRows = s.has('row') !== (role === 'b');
  const loads = s.has('load');
  const stride = s.operands.length > 2 ? s.word(2) : b.word(byRows ? columns : rows);
  const base = s.pointer(loads ? 1 : 0);
  const addressOf = (element: number) => {
    const index: WaveFunction['apply'] = (wave, lane) => {
      const place = places[32 * element + lane]!;
      const [row, column] = [Math.floor(place / columns), place % columns];
      return byRows ? row * wave.read(0, lane) + column : column * wave.read(0, lane) + row;
    };
    return { words: indexed(b, base, b.across({ apply: index }, [stride])[0]!, bits / 8) };
  };
  const options = { align: bits / 8, collective: true };
  meet(s);
  if (loads) {
    const once = Math.min(count, (rows * columns) / 32);
    const elements = Array.from({ length: once }, (_, element) => b.load(addressOf(element), bits / 8, options));
    return s.writeVector(
      joined(
        b,
        Array.from({ length: count }, (_, element) => elements[element % once]!),
        bits,
      ),
      registerType(held),
    );
  }
  for (const [element, value] of split(b, s.vector(1, registerType(held)), bits, count).entries())
    b.store(addressOf(element), bits / 8, value, options);
}

const halfOf = (word: number, half: number) => (word >>> (16 * half)) & 0xffff;

/** Lane `8 * matrix + row` has read a row of 16 bytes. Each lane gets two elements of each matrix. */
const fromRows = (transposed: boolean): WaveFunction => ({
  moves: true,
  apply(wave, lane, matrix) {
    if (!transposed) return wave.read(lane & 3, 8 * matrix + (lane >> 2));
    const [row, column] = [8 * matrix + 2 * (lane & 3), lane >> 2];
    return (
      halfOf(wave.read(column >> 1, row), column & 1) | (halfOf(wave.read(column >> 1, row + 1), column & 1) << 16)
    );
  },
});

/** Two elements of a row of the transpose of the matrix that is spread over `input`. */
function transposedWord(wave: WaveView, input: number, row: number, word: number): number {
  const element = (column: number) => halfOf(wave.read(input, 4 * column + (row >> 1)), row & 1);
  return element(2 * word) | (element(2 * word + 1) << 16);
}

const toRows = (transposed: boolean, count: number): WaveFunction => ({
  moves: true,
  apply(wave, lane, word) {
    const [matrix, row] = [(lane >> 3) % count, lane & 7];
    return transposed ? transposedWord(wave, matrix, row, word) : wave.read(matrix, 4 * row + word);
  },
});

/** Only the lanes that name a row touch memory. */
function rowsOf(s: Statement, at: number) {
  const { b } = s;
  if (!s.has('m8n8') || s.type !== 'b16') throw new Unsupported();
  const count = s.items(1 - at).length;
  meet(s);
  const namesRow = (): Register => compare(b, 'ult', 32, [b.special('lane')], [b.word(8 * count)]);
  const limit = count === 4 ? undefined : select(b, namesRow(), [b.word(16)], [b.word(0)])[0];
  return { count, address: { ...s.address(at), limit }, options: { align: 16, collective: true } };
}

function warpgroupProduct(s: Statement): void {
  const { b, types } = s;
  const aInRegisters = s.operand(1).kind === 'list';
  const [scaleA = 1, scaleB = 1, ...transposes] = s.operands.slice(4).map((one) => b.immediate(s.value(one, 's32')));
  const product = productOf(s, { ...shapeOf(s), m: 16 }, [...types, types[0]], scaleA * scaleB < 0);
  const transposed = [!aInRegisters && transposes[0] === 1, transposes.at(-1) === 1] as const;
  const sums = s.vector(0, 'b32');
  const inputs = [s.word(3), ...s.read(2, 'b64'), ...(aInRegisters ? s.vector(1, 'b32') : s.read(1, 'b64')), ...sums];
  if (sums.length !== product.d.words) throw new Unsupported();
  meet(s);
  b.emit({ kind: 'warpgroup', product, aInRegisters, transposed }, inputs, sums);
}

export const MATRICES: Handlers = {
  mma: multiply,
  wmma: (s) => (s.has('mma') ? multiply(s) : moveFragment(s)),
  ldmatrix: (s) => {
    const { count, address, options } = rowsOf(s, 1);
    s.writeVector(s.b.across(fromRows(s.has('trans')), s.b.load(address, 16, options), count), 'b32');
  },
  stmatrix: (s) => {
    const { count, address, options } = rowsOf(s, 0);
    s.b.store(address, 16, s.b.across(toRows(s.has('trans'), count), s.vector(1, 'b32'), 4), options);
  },
  movmatrix: (s) => {
    meet(s);
    s.write(
      s.b.across({ moves: true, apply: (wave, lane) => transposedWord(wave, 0, lane >> 2, lane & 3) }, [s.word(1)]),
      'b32',
    );
  },
  wgmma: (s) => {
    if (s.has('mma_async')) return warpgroupProduct(s);
    meet(s);
    commitOrWait(s, 'warpgroup');
  },
};
