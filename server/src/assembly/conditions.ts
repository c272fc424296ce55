/**
 * What the instructions that steer branches compute, as seen by one lane.
 * A lane mask is a boolean: this lane's bit. Anything that is not modelled here only makes its results unknown.
 */
import { constantOf, registersOf } from '../targets/amd-asm';
import type { Step } from './steps';

export type Value = number | boolean | undefined;
/** By place: `scc`, `vcc`, `exec`, `s4`, `v7`, or a comparison whose operands have not changed since it was made. */
export type Facts = Map<string, number | boolean>;

export interface Transfer {
  inputs: string[];
  outputs: string[];
  /** The outputs' values, in order. `guess` stands for a comparison whose result is not known. */
  compute?(facts: Facts, guess: () => boolean | undefined): Value[];
  /** The place under which the comparison's result is remembered, and the places that it compares. */
  comparison?: { place: string; operands: string[] };
  /** It counts, so it may take a new value on each pass of a loop. */
  counts?: boolean;
}

function placesOf(operand = ''): string[] {
  const special = /^(?:vcc|exec)/.exec(operand)?.[0];
  if (special) return [special];
  return registersOf(operand).flatMap(({ file, first, last }) =>
    Array.from({ length: last - first + 1 }, (_, at) => `${file}${first + at}`),
  );
}

/** The bit of the lane in view, if all lanes have the same one. */
export function bitOf(value: Value): boolean | undefined {
  return typeof value !== 'number' ? value : value === 0 ? false : value === -1 ? true : undefined;
}

export function isNonZero(value: Value): boolean | undefined {
  return value === undefined ? undefined : Boolean(value);
}

function read(facts: Facts, operand = '', wide = false): Value {
  if (!/^(?:[sv]\d+|s\[\d+:\d+\]|(?:vcc|exec)(?:_lo)?)$/.test(operand)) {
    const constant = constantOf(operand);
    if (constant === undefined) return undefined;
    return wide ? bitOf(constant) : constant | 0;
  }
  const [low, high = low] = placesOf(operand).map((place) => facts.get(place));
  if (!wide) return low;
  return bitOf(low) === bitOf(high) ? bitOf(low) : undefined;
}

function not(value: Value): Value {
  return value === undefined ? undefined : typeof value === 'number' ? ~value : !value;
}

function logic(operator: string, left: Value, right: Value): Value {
  if (/n2$|_not1$/.test(operator)) right = not(right);
  const kind = operator[0];
  if (typeof left === 'number' && typeof right === 'number') {
    return kind === 'a' ? left & right : kind === 'o' ? left | right : left ^ right;
  }
  const [a, b] = [bitOf(left), bitOf(right)];
  const absorbing = kind === 'o';
  if (kind !== 'x' && (a === absorbing || b === absorbing)) return absorbing;
  if (a === undefined || b === undefined) return undefined;
  return kind === 'x' ? a !== b : a;
}

const LOGIC = /^s_(and|or|xor|andn2|orn2|and_not1|or_not1)(_saveexec)?_b(?:32|64)$/;
const COMPARE = /^(?:s_cmp(k)?|v_cmp(x)?|s_(bitcmp[01]))_(?:(\w+?)_)?([biuf]\d+)$/;
const KEEPS_SCC = /^s_(?:c?mov|mul|c?branch|nop|sleep|setprio|delay|clause|sext|pack|brev|set_vgpr|sendmsg|getpc)/;

const ARITHMETIC = new Map<string, (a: number, b: number) => number>([
  ['mov', (_, b) => b],
  ['add', (a, b) => a + b],
  ['sub', (a, b) => a - b],
  ['mul', Math.imul],
  ['lshl', (a, b) => a << b],
  ['lshr', (a, b) => a >>> b],
  ['ashr', (a, b) => a >> b],
  ['s_min_i32', Math.min],
  ['s_max_i32', Math.max],
  ['s_min_u32', (a, b) => Math.min(a >>> 0, b >>> 0)],
  ['s_max_u32', (a, b) => Math.max(a >>> 0, b >>> 0)],
  ['s_mul_hi_i32', (a, b) => Number((BigInt(a) * BigInt(b)) >> 32n)],
  ['s_mul_hi_u32', (a, b) => Number((BigInt(a >>> 0) * BigInt(b >>> 0)) >> 32n)],
]);

function compare(mnemonic: string, operands: string[]): Transfer | undefined {
  const [, immediate, setsExec, bitTest, relation = bitTest, type = ''] = COMPARE.exec(mnemonic) ?? [];
  if (!relation || operands.length < 2) return undefined;
  const vector = mnemonic[0] === 'v';
  let [left = '', right = ''] = operands.slice(-2);
  if (immediate && type[0] === 'i') right = String(((constantOf(right) ?? NaN) << 16) >> 16);
  // Integer comparisons are brought to `lt` or `eq`, so that one made again in another form is recognised.
  const integer = /^[iu]/.test(type) && /^(?:lt|le|gt|ge|eq|ne|lg)$/.test(relation);
  const equality = integer && /eq|ne|lg/.test(relation);
  const negated = integer && /ge|le|ne|lg/.test(relation);
  if (equality ? left > right : integer && /gt|le/.test(relation)) [left, right] = [right, left];
  const place = `${left} ${equality ? 'eq' : integer ? `lt${type}` : relation + type} ${right}`;
  const compared = [...placesOf(left), ...placesOf(right)];
  const results = vector ? operands.slice(0, -2).flatMap(placesOf) : ['scc'];
  if (setsExec) results.push('exec');

  function decide(facts: Facts): boolean | undefined {
    const [a, b] = [left, right].map((operand) => read(facts, operand, type.endsWith('64')));
    if (bitTest && typeof a === 'number' && typeof b === 'number') return ((a >> b) & 1) === Number(bitTest.at(-1));
    if (!integer || a === undefined || b === undefined || type.endsWith('16')) return undefined;
    if (typeof a === 'boolean' || typeof b === 'boolean') return equality && (!a || !b) ? !a === !b : undefined;
    return equality ? a === b : type[0] === 'u' ? a >>> 0 < b >>> 0 : a < b;
  }

  return {
    inputs: [...compared, place],
    outputs: [...results, place],
    comparison: { place, operands: compared },
    compute(facts, guess) {
      const known = facts.get(place) as boolean | undefined;
      if (vector && bitOf(facts.get('exec')) === false) return [...results.map(() => false), known];
      const holds = decide(facts) ?? known ?? guess();
      return [...results.map(() => (holds === undefined ? undefined : holds !== negated)), holds];
    },
  };
}

export function transferOf(step: Step): Transfer {
  const { effect, syntax } = step;
  const { operands } = syntax;
  const mnemonic = syntax.mnemonic.replace(/_e(?:32|64)$/, '').replace('v_dual_', 'v_');
  if (effect.type === 'memory') return { inputs: [], outputs: placesOf(operands[effect.destination ?? -1]) };
  if (effect.type !== 'other') return { inputs: [], outputs: [] };
  if (step.control === 'branch') return { inputs: /scc|vcc|exec/.exec(mnemonic)?.slice() ?? [], outputs: [] };

  const written = effect.writes.flatMap((index) => placesOf(operands[index]));
  if (/^v_cmpx|_(?:save|wr)exec/.test(mnemonic)) written.push('exec');
  const setsScc = mnemonic[0] === 's' && !KEEPS_SCC.test(mnemonic);
  const unknown = { inputs: [], outputs: setsScc ? [...written, 'scc'] : written };
  if (syntax.modifiers.size || /_hi$|\.[lh]$/.test(operands[0] ?? '')) return unknown;
  return compare(mnemonic, operands) ?? assignment(mnemonic, operands) ?? unknown;
}

function assignment(mnemonic: string, operands: string[]): Transfer | undefined {
  const outputs = placesOf(operands[0]);
  const inputs = operands.slice(1).flatMap(placesOf);
  const source = (facts: Facts, index: number) => read(facts, operands[index], mnemonic.endsWith('64'));
  const all = (value: Value) => outputs.map(() => value);
  const select = (condition: Value, yes: Value, no: Value) =>
    condition === undefined ? undefined : condition ? yes : no;

  const constant = mnemonic === 's_mov_b64' && outputs.length === 2 ? constantOf(operands[1] ?? '') : undefined;
  if (constant !== undefined && constant === (constant | 0))
    return { inputs, outputs, compute: () => [constant, constant >> 31] };
  if (/^(?:s_mov_b(?:32|64)|v_mov_b32)$/.test(mnemonic)) {
    return { inputs, outputs, compute: (facts) => all(source(facts, 1)) };
  }
  if (mnemonic.startsWith('s_cselect_')) {
    const compute = (facts: Facts) => all(select(facts.get('scc'), source(facts, 1), source(facts, 2)));
    return { inputs: [...inputs, 'scc'], outputs, compute };
  }
  if (mnemonic === 'v_cndmask_b32') {
    const mask = operands[3] ?? 'vcc';
    const compute = (facts: Facts) => all(select(read(facts, mask, true), source(facts, 2), source(facts, 1)));
    return { inputs: [...inputs, ...placesOf(mask)], outputs, compute };
  }
  const [, operator, saves] = LOGIC.exec(mnemonic) ?? [];
  if (operator && saves) {
    const compute = (facts: Facts) => {
      const exec = logic(operator, source(facts, 1), facts.get('exec'));
      return [...all(facts.get('exec')), exec, isNonZero(exec)];
    };
    return { inputs: [...inputs, 'exec'], outputs: [...outputs, 'exec', 'scc'], compute };
  }
  if (operator || mnemonic.startsWith('s_not_b')) {
    const compute = (facts: Facts) => {
      const value = operator ? logic(operator, source(facts, 1), source(facts, 2)) : not(source(facts, 1));
      return [...all(value), isNonZero(value)];
    };
    return { inputs, outputs: [...outputs, 'scc'], compute };
  }
  const [, name = '', immediate] = /^s_(\w+?)(k)?(?:_co)?_[biu]32$/.exec(mnemonic) ?? [];
  const apply = ARITHMETIC.get(mnemonic) ?? ARITHMETIC.get(name);
  if (!apply) return undefined;
  const compute = (facts: Facts) => {
    // The `k` forms work on their destination, with a signed 16-bit constant.
    const [a, b] = immediate ? [source(facts, 0), source(facts, 1)] : [source(facts, 1), source(facts, 2)];
    if (typeof b !== 'number' || (typeof a !== 'number' && name !== 'mov')) return [];
    return all(apply(Number(a), immediate ? (b << 16) >> 16 : b) | 0);
  };
  const scc = KEEPS_SCC.test(mnemonic) ? [] : ['scc'];
  return { inputs: immediate ? outputs : inputs, outputs: [...outputs, ...scc], compute, counts: true };
}
