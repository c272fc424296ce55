/** AMDGPU's intrinsics. Most are one instruction, and have the meaning that inline asm gives it. */
import { APERTURES, IMPLICIT_ARGUMENTS, ORIGIN } from '../../ir/addresses';
import { bitsOf, resized, select, withBits } from '../../ir/bits';
import { compareFloats, floatUpdate, isOfClass } from '../../ir/floats';
import { compare, compareAndSwap, dotProduct, integerUpdate, isIntegerOperator } from '../../ir/integers';
import { type Special, Unsupported, type Value } from '../../ir/ir';
import { isMaths } from '../../ir/maths';
import { parseAmdAsm } from '../../targets/amd-asm';
import { fromFp8, realOperation, toFp8, VECTOR_OPERATIONS } from '../amd/arithmetic';
import { dpp, EXCHANGES, rowPermute, swapRows, swizzle, transposed } from '../amd/exchanges';
import { matrixProduct } from '../amd/matrices';
import { bufferAddress, copyToLds } from '../amd/memory';
import { type Call, elementwise, fractionOf, type Intrinsics, nothing, scaled, valuesOf } from './intrinsics';
import { elementOf, formatOf, type Typed } from './types';

const INDEXES: Record<string, string> = { 'workitem.id': 'thread', 'workgroup.id': 'block' };

const SAME_AS: Record<string, string> = {
  perm: 'perm_b32',
  ubfe: 'bfe_u32',
  sbfe: 'bfe_i32',
  alignbyte: 'alignbyte_b32',
  'cvt.pkrtz': 'cvt_pkrtz_f16_f32',
  'mul.i24': 'mul_i32_i24',
  'mul.u24': 'mul_u32_u24',
  fdot2: 'dot2_f32_f16',
  'fdot2.f32.bf16': 'dot2_f32_bf16',
  'fdot2c.f32.bf16': 'dot2_f32_bf16',
  'mbcnt.lo': 'mbcnt_lo_u32_b32',
  'mbcnt.hi': 'mbcnt_hi_u32_b32',
};

const REALS: Record<string, string> = {
  exp2: 'exp',
  log: 'log',
  rcp: 'rcp',
  rsq: 'rsq',
  sqrt: 'sqrt',
  sin: 'sin',
  cos: 'cos',
  fract: 'fract',
  fmed3: 'med3',
};

const DOTS: Record<string, [bits: number, signed: boolean]> = {
  sdot2: [16, true],
  udot2: [16, false],
  sdot4: [8, true],
  udot4: [8, false],
  sdot8: [4, true],
  udot8: [4, false],
};

/** Hints to the compiler's scheduler or the hardware's. */
const HINTS = [
  'sched.barrier',
  'sched.group.barrier',
  'iglp.opt',
  's.setprio',
  's.nop',
  's.sleep',
  'wave.barrier',
  's.dcache.*',
  'buffer.wbinvl1.*',
  'buffer.wbinvl1',
];

/** By the numbers of LLVM's predicates. */
const PREDICATES = {
  icmp: 'eq ne ugt uge ult ule sgt sge slt sle'.split(' '),
  fcmp: '- oeq ogt oge olt ole one ord uno ueq ugt uge ult ule une'.split(' '),
};

const numbersOf = ({ b, given }: Call, from: number) => given.slice(from).map(({ value }) => b.immediate(value));

/** A wider value crosses lanes a word at a time. */
const byWord = (one: (call: Call, at: (operand: number) => Value) => Value) => (call: Call) =>
  call.b
    .constant(0, call.type.bits)
    .flatMap((_, word) => one(call, (operand) => call.given[operand]!.value.slice(word, word + 1)));

/** Runs the instruction that the intrinsic is named after. */
const asInstruction = (call: Call) => {
  const [instruction] = parseAmdAsm(
    `${call.name.slice('llvm.amdgcn.'.length).replaceAll('.', '_')} ${numbersOf(call, 0).join()}`,
  );
  if (!call.amd.control(instruction!)) throw new Unsupported();
};

/** After the resource come an index, for a structured buffer; two offsets; and the cache policy. */
function bufferAt({ b, name, given }: Call, resource: number, first: number, offset = 0) {
  const structured = name.includes('.struct.');
  const [index, vector, scalar] = [...(structured ? [] : [undefined]), ...given.slice(first)].map(
    (one) => one?.value[0],
  );
  return bufferAddress(b, given[resource]!.value, index, vector, scalar!, offset);
}

/** HipKittens passes a null pointer, after setting `m0` itself. */
function ldsBase({ amd, operands }: Call, pointer: Typed): Value {
  return pointer.isNull && amd.hasWritten('m0') ? amd.register('m0') : operands.flat(pointer);
}

function bufferAtomic(call: Call): Value {
  const { b, amd, name, type, given } = call;
  const verb = /\.atomic\.(\w+)/.exec(name)![1]!;
  const [count, operator] = [
    verb === 'cmpswap' ? 2 : 1,
    { swap: 'exchange', inc: 'increment', dec: 'decrement', fadd: 'add' }[verb] ?? verb,
  ];
  const update =
    verb === 'cmpswap'
      ? compareAndSwap(type.bits)
      : verb[0] === 'f' && isMaths(operator)
        ? floatUpdate(operator, formatOf(type), type.bits / elementOf(type).bits)
        : isIntegerOperator(operator) && integerUpdate(operator, type.bits);
  if (!update) throw new Unsupported();
  const operands = given
    .slice(0, count)
    .reverse()
    .flatMap(({ value }) => value);
  return b.atomic(
    bufferAt(call, count, count + 1),
    type.bits / 8,
    update,
    operands,
    amd.atomic('vector-load', 'builtin'),
  );
}

const BUFFERS: Intrinsics = {
  load: (call) => call.b.load(bufferAt(call, 0, 1), call.type.bits / 8, call.amd.counted('vector-load', 'builtin')),
  store: (call) => {
    const { type, value } = call.given[0]!;
    call.b.store(bufferAt(call, 1, 2), type.bits / 8, value, call.amd.counted('vector-store', 'builtin'));
  },
  'load.lds': (call) => {
    const { b, amd, given } = call;
    const offset = b.immediate(given.at(-2)!.value);
    copyToLds(
      amd,
      bufferAt(call, 0, 3, offset),
      ldsBase(call, given[1]!),
      offset,
      b.immediate(given[2]!.value),
      'builtin',
    );
  },
  'atomic.*': bufferAtomic,
};

function globalToLds(call: Call): void {
  const { amd, operands, given } = call;
  const [bytes, offset] = numbersOf(call, 2);
  copyToLds(amd, { words: operands.flat(given[0]!), offset }, ldsBase(call, given[1]!), offset!, bytes!, 'builtin');
}

const transposingRead =
  (bits: number) =>
  ({ b, amd, operands, given }: Call) =>
    transposed(b, b.load(operands.address(given[0]!), 8, { align: 8, ...amd.counted('lds', 'builtin') }), bits);

function product(call: Call): Value {
  const { b, amd, given } = call;
  const name = call.name.slice('llvm.amdgcn.'.length);
  // The integer forms of WMMA put a sign before A and before B.
  const signs = /\.iu\d/.test(name) ? [0, 2].map((at) => b.immediate(given[at]!.value) !== 0) : undefined;
  const [a, other, c, ...rest] = valuesOf(call).filter((_, at) => !signs || (at !== 0 && at !== 2));
  return matrixProduct(amd, name, [a!, other!, c!], rest, signs);
}

function laneComparison(kind: keyof typeof PREDICATES) {
  return (call: Call) => {
    const { b, amd, type, given } = call;
    const [x, y] = given as [Typed, Typed];
    const predicate = PREDICATES[kind][numbersOf(call, 2)[0]! % 32] ?? '';
    const test =
      kind === 'icmp'
        ? compare(b, predicate, x.type.bits, x.value, y.value)
        : compareFloats(b, predicate, formatOf(x.type), x.value, y.value);
    return resized(b, amd.ballot([test]), amd.target.waveSize, type.bits);
  };
}

const isIn =
  (space: 'shared' | 'local') =>
  ({ b, given }: Call) => [compare(b, 'eq', 32, given[0]!.value.slice(1), [b.word(APERTURES[space])])];
const dispatchAt =
  (offset: number) =>
  ({ b }: Call) => [b.word(ORIGIN + offset), b.word(APERTURES.dispatch)];
const entries = <Row>(table: Record<string, Row>, make: (row: Row) => Intrinsics[string]) =>
  Object.fromEntries(Object.entries(table).map(([name, row]) => [name, make(row)]));

export const BUILTINS: Intrinsics = {
  ...Object.fromEntries(HINTS.map((name) => [name, nothing])),
  ...Object.fromEntries(
    Object.entries(INDEXES).flatMap(([name, special]) =>
      ['x', 'y', 'z'].map((letter, axis) => [
        `${name}.${letter}`,
        ({ b }: Call) => [b.special(`${special}.${axis}` as Special)],
      ]),
    ),
  ),
  ...Object.fromEntries(
    ['raw', 'raw.ptr', 'struct', 'struct.ptr'].flatMap((form) =>
      Object.entries(BUFFERS).map(([name, handler]) => [`${form}.buffer.${name}`, handler]),
    ),
  ),
  ...entries(SAME_AS, (name) => (call) => VECTOR_OPERATIONS[name]!(call.b, valuesOf(call))),
  ...entries(REALS, (name) =>
    elementwise((b, _, elements, { type }) => realOperation(b, name, formatOf(type), elements)),
  ),
  ...entries(
    DOTS,
    ([bits, signed]) =>
      (call) =>
        dotProduct(call.b, bits, [signed, signed], numbersOf(call, 3)[0] === 1, ...valuesOf(call).slice(0, 3)),
  ),
  ...entries({ sudot4: 8, sudot8: 4 }, (bits) => (call) => {
    const [p, x, q, y, start, clamps] = valuesOf(call);
    return dotProduct(
      call.b,
      bits,
      [p, q].map((sign) => call.b.immediate(sign) === 1),
      call.b.immediate(clamps) === 1,
      x!,
      y!,
      start!,
    );
  }),
  ...entries(
    { 'cvt.f32.fp8': 'fp8', 'cvt.f32.bf8': 'bf8' },
    (name) => (call) => fromFp8(call.amd, name, call.given[0]!.value, numbersOf(call, 1)[0]!),
  ),
  ...entries(
    { 'cvt.pk.f32.fp8': 'fp8', 'cvt.pk.f32.bf8': 'bf8' },
    (name) => (call) =>
      [0, 1].flatMap((byte) => fromFp8(call.amd, name, call.given[0]!.value, 2 * numbersOf(call, 1)[0]! + byte)),
  ),
  ...entries(
    { 'cvt.pk.fp8.f32': 'fp8', 'cvt.pk.bf8.f32': 'bf8' },
    (name) => (call) =>
      withBits(call.b, call.given[2]!.value, 16 * numbersOf(call, 3)[0]!, 16, toFp8(call.amd, name, valuesOf(call))),
  ),
  ...entries(
    { 'permlane16.swap': 16, 'permlane32.swap': 32 },
    (lanes) => (call) => swapRows(call.b, lanes, valuesOf(call).slice(0, 2).flat()),
  ),
  ...entries({ permlane16: false, permlanex16: true }, (crosses) =>
    byWord((call, at) =>
      rowPermute(call.b, crosses, at(0), at(1), valuesOf(call).slice(2, 4).flat(), numbersOf(call, 4)),
    ),
  ),
  's.barrier': asInstruction,
  's.barrier.signal': asInstruction,
  's.barrier.wait': asInstruction,
  's.waitcnt': asInstruction,
  's.wait.*': asInstruction,
  'global.load.lds': globalToLds,
  'load.to.lds': globalToLds,
  'mfma.*': product,
  'wmma.*': product,
  'ds.read.tr16.b64': transposingRead(16),
  'ds.read.tr8.b64': transposingRead(8),
  'ds.read.tr4.b64': transposingRead(4),
  icmp: laneComparison('icmp'),
  fcmp: laneComparison('fcmp'),
  'is.shared': isIn('shared'),
  'is.private': isIn('local'),
  'dispatch.ptr': dispatchAt(0),
  'implicitarg.ptr': dispatchAt(IMPLICIT_ARGUMENTS),
  ldexp: scaled,
  wavefrontsize: ({ b, amd }) => [b.word(amd.target.waveSize)],
  endpgm: ({ b }) => b.end('exit'),
  's.memtime': ({ b }) => [b.special('clock'), b.word(0)],
  's.memrealtime': ({ b }) => [b.special('clock'), b.word(0)],
  ballot: ({ b, amd, type, given }) => resized(b, amd.ballot(given[0]!.value), amd.target.waveSize, type.bits),
  'inverse.ballot': ({ amd, given }) => [amd.ownBit(given[0]!.value)],
  readfirstlane: byWord(({ b }, at) => b.across(EXCHANGES.first, at(0))),
  readlane: byWord(({ b, given }, at) => b.across(EXCHANGES.read, [...at(0), ...given[1]!.value])),
  writelane: byWord(({ b, given }, at) =>
    select(b, compare(b, 'eq', 32, [b.special('lane')], given[1]!.value), at(0), at(2)),
  ),
  permlane64: byWord(({ b }, at) => b.across(EXCHANGES.otherHalf, at(0))),
  'ds.bpermute': (call) => call.b.across(call.amd.pull, valuesOf(call).flat()),
  'ds.permute': (call) => call.b.across(call.amd.push, valuesOf(call).flat()),
  'ds.swizzle': (call) => swizzle(call.b, call.given[0]!.value, numbersOf(call, 1)[0]!),
  'update.dpp': byWord((call, at) => {
    const { value, enabled } = dpp(call.b, at(1), numbersOf(call, 2));
    return select(call.b, enabled, value, at(0));
  }),
  'mov.dpp': byWord((call, at) => dpp(call.b, at(0), numbersOf(call, 1)).value),
  'mov.dpp8': byWord((call, at) => call.b.across(EXCHANGES.eights, [...at(0), ...call.given[1]!.value])),
  class: ({ b, given: [x, classes] }) => isOfClass(b, formatOf(x!.type), x!.value, classes!.value[0]!),
  'frexp.mant': ({ b, given: [x] }) => fractionOf(b, formatOf(x!.type), x!.value)[0],
  'frexp.exp': ({ b, type, given: [x] }) => bitsOf(b, fractionOf(b, formatOf(x!.type), x!.value)[1], 0, type.bits),
  'make.buffer.rsrc': (call) => {
    const [base, stride, records, flags] = valuesOf(call);
    return [base![0]!, ...withBits(call.b, [base![1]!], 16, 16, stride!), records![0]!, ...flags!];
  },
};
