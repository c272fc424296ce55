/** AMD's memory instructions: their counters, operands and widths, under both the older and the gfx11 names. */
import { constantOf, type AmdInstruction, type OperandValues } from './amd-asm';
import { usesOf, type CounterUse, type MemoryKind } from './amd-counters';
import type { AmdFamily } from './architectures';

export interface AmdMemory {
  type: 'memory';
  kind: MemoryKind;
  uses: CounterUse[];
  /** What it does to the memory at its address. `none`: permutes, timers and cache control, which only count. */
  access: 'read' | 'write' | 'atomic' | 'none';
  /** The operand that is written when the operation retires. */
  destination?: number;
  /** A `d16` load fills one half of its destination. */
  half?: 'l' | 'h';
  /** Operand indexes; of `ds_*`, the one LDS address. */
  address: number[];
  data: number[];
  /** Bytes a lane, at each of `offsets`; 0 when the mnemonic does not say. */
  bytes: number;
  /** Of `ds_*`: each byte offset from the address that it touches; undefined where that is not constant. */
  offsets?: (number | undefined)[];
  /** A copy between memory and LDS that passes through no register. */
  lds?: {
    writes: boolean;
    /** The operand that holds the LDS address; undefined when that is in `m0` or in a descriptor. */
    address: number | undefined;
  };
}

type Shape = Pick<AmdMemory, 'kind' | 'access'> & Partial<AmdMemory>;

const VECTOR = /^(global|flat|scratch|t?buffer|image|cluster)_(load|store|atomic|sample|gather|get|msaa|bvh)/;
const SCALAR = /^s_(?:buffer_|scratch_)?(load|store|atomic)_/;
const SCALAR_QUERY = /^s_(?:memtime|memrealtime|sendmsg_rtn|get_barrier_state|get_waveid)/;
const CACHE_CONTROL = new Map<string, MemoryKind>([
  ['buffer_wbl2', 'vector-store'],
  ['global_inv', 'vector-load'],
  ['global_wb', 'vector-store'],
  ['global_wbinv', 'vector-store'],
]);

export function describeMemory(
  instruction: AmdInstruction,
  family: AmdFamily,
  values?: OperandValues,
): AmdMemory | undefined {
  const { mnemonic, operands } = instruction;
  const shape = mnemonic.startsWith('ds_') ? ldsShape(instruction, values) : otherShape(instruction, family);
  if (!shape) return undefined;
  const present = (index: number) => index < operands.length;
  const data = (shape.data ?? []).filter(present);
  const taken = [shape.destination, shape.lds?.address, ...data];
  const address = operands.map((_, index) => index).filter((index) => !taken.includes(index));
  const uses = usesOf(shape.kind, family);
  const memory: AmdMemory = { type: 'memory', uses, bytes: bytesOf(mnemonic), address, ...shape, data };
  if (memory.destination !== undefined && !present(memory.destination)) delete memory.destination;
  if (/_d16(?!.*_xy)/.test(mnemonic)) memory.half = /_d16_hi/.test(mnemonic) ? 'h' : 'l';
  return memory;
}

function ldsShape({ mnemonic, modifiers }: AmdInstruction, values?: OperandValues): Shape {
  const kind = 'lds';
  if (/^ds_(?:nop|gws)/.test(mnemonic)) return { kind, access: 'none' };
  if (mnemonic.startsWith('ds_swizzle')) return { kind, access: 'none', destination: 0, data: [1] };
  if (/^ds_b?permute/.test(mnemonic)) return { kind, access: 'none', destination: 0, data: [2] };

  const paired = /^ds_(?:read2|write2|wrxchg2)|_2addr/.test(mnemonic);
  const scale = paired ? bytesOf(mnemonic) * (/st64|stride64/.test(mnemonic) ? 64 : 1) : 1;
  const offsets = (paired ? ['offset0', 'offset1'] : ['offset']).map((name) => {
    const offset = constantOf(modifiers.get(name) ?? '0', values);
    return offset === undefined ? undefined : offset * scale;
  });
  if (/^ds_(?:read|load|param_load|direct_load)/.test(mnemonic))
    return { kind, offsets, access: 'read', destination: 0 };
  if (/^ds_(?:write|store)(?!xchg)/.test(mnemonic)) {
    return { kind, offsets, access: 'write', data: mnemonic.includes('addtid') ? [0] : [1, 2] };
  }
  if (/_rtn|^ds_(?:append|consume|ordered)/.test(mnemonic)) {
    return { kind, offsets, access: 'atomic', destination: 0, data: [2, 3] };
  }
  return { kind, offsets, access: 'atomic', data: [1, 2] };
}

function otherShape(instruction: AmdInstruction, family: AmdFamily): Shape | undefined {
  const { mnemonic } = instruction;
  const [, space, verb] = VECTOR.exec(mnemonic) ?? [];
  if (space) return copyShape(instruction, verb!) ?? vectorShape(instruction, space, verb!, family);
  const scalar = SCALAR.exec(mnemonic)?.[1];
  if (scalar === 'load') return { kind: 'scalar', access: 'read', destination: 0 };
  if (scalar === 'store') return { kind: 'scalar', access: 'write', data: [0] };
  if (scalar) {
    return { kind: 'scalar', access: 'atomic', data: [0], ...(returnsValue(instruction) && { destination: 0 }) };
  }
  if (SCALAR_QUERY.test(mnemonic)) return { kind: 'scalar', access: 'none', destination: 0 };
  if (mnemonic.startsWith('tensor_load_to_lds')) {
    return { kind: 'tensor-load', access: 'read', lds: { writes: true, address: undefined } };
  }
  if (mnemonic.startsWith('tensor_store_from_lds')) {
    return { kind: 'tensor-store', access: 'write', lds: { writes: false, address: undefined } };
  }
  const kind = CACHE_CONTROL.get(mnemonic);
  return kind && { kind, access: 'none' };
}

/** The first operand of these is an address, where an ordinary load has its destination. */
function copyShape({ mnemonic, modifiers }: AmdInstruction, verb: string): Shape | undefined {
  if (mnemonic.includes('_async_to_lds'))
    return { kind: 'async-load', access: 'read', lds: { writes: true, address: 0 } };
  if (mnemonic.includes('_async_from_lds')) {
    return { kind: 'async-store', access: 'write', lds: { writes: false, address: 1 } };
  }
  if (!modifiers.has('lds') && !mnemonic.includes('_lds_')) return undefined;
  return verb === 'load'
    ? { kind: 'direct-to-lds', access: 'read', lds: { writes: true, address: undefined } }
    : { kind: 'vector-store', access: 'write', lds: { writes: false, address: undefined } };
}

function vectorShape(instruction: AmdInstruction, space: string, verb: string, family: AmdFamily): Shape {
  const load = space === 'flat' ? 'flat-load' : 'vector-load';
  const store = space === 'flat' ? 'flat-store' : 'vector-store';
  // Instructions that take a descriptor put their data first, and an atomic returns into it.
  const described = space === 'image' || space.endsWith('buffer');
  if (verb === 'store') return { kind: store, access: 'write', data: [described ? 0 : 1] };
  if (verb === 'atomic') {
    return returnsValue(instruction)
      ? { kind: load, access: 'atomic', destination: 0, data: [described ? 0 : 2] }
      : { kind: store, access: 'atomic', data: [described ? 0 : 1] };
  }
  const sampled =
    /^image_(?:sample|gather|get_lod)/.test(instruction.mnemonic) || (verb === 'msaa' && family === 'gfx12');
  return { kind: verb === 'bvh' ? 'ray-query' : sampled ? 'sample' : load, access: 'read', destination: 0 };
}

function returnsValue({ modifiers }: AmdInstruction): boolean {
  return modifiers.has('glc') || modifiers.has('sc0') || /RETURN/.test(modifiers.get('th') ?? '');
}

function bytesOf(mnemonic: string): number {
  const dwords = /_dword(?:x(\d+))?/.exec(mnemonic);
  if (dwords) return 4 * Number(dwords[1] ?? 1);
  if (/_[us]?byte/.test(mnemonic)) return 1;
  if (/_[us]?short/.test(mnemonic)) return 2;
  const format = /_format_(?:d16_)?(?:hi_)?(x[yzw]*)/.exec(mnemonic);
  if (format) return format[1]!.length * (mnemonic.includes('d16') ? 2 : 4);
  if (mnemonic.includes('_pk_')) return 4;
  // The first width is the lane's: `ds_read_b64_tr_b16` gives it 64 bits.
  const bits = /_[biuf](\d+)(?:_|$)/.exec(mnemonic);
  if (bits) return Number(bits[1]) / 8;
  return mnemonic.includes('atomic') ? (mnemonic.endsWith('_x2') ? 8 : 4) : 0;
}
