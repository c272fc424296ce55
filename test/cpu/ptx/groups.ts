/** What lanes, warps and blocks do together. */
import { type Case, INPUTS } from './case';
import { spellings } from './scalars';

const list = (prefix, count, first = 0) =>
  `{${Array.from({ length: count }, (_, at) => `%${prefix}${first + at}`).join(', ')}}`;
const each = (pattern, make) =>
  spellings(pattern).map((name): Case => ({ name, operands: ['bits'], results: 1, ...make(name) }));
const lines = (count, line) => Array.from({ length: count }, (_, at) => line(at)).join('\n');

/** Each thread's input goes to shared memory, in the order of the buffer. */
const STAGE = `mad.lo.u32 %r0, %t, ${4 * INPUTS}, %s;
${lines(INPUTS / 4, (at) => `st.shared.v4.b32 [%r0+${16 * at}], ${list('x', 4, 4 * at)};`)}
fence.proxy.async; bar.sync 0;`;

/** And back, as its results. */
const UNSTAGE = `mad.lo.u32 %r0, %t, ${4 * INPUTS}, %s;
${lines(INPUTS / 4, (at) => `ld.shared.v4.b32 ${list('y', 4, 4 * at)}, [%r0+${16 * at}];`)}`;

export const WARPS = [
  ...each('shfl.sync.{up,down,bfly,idx}.b32', (name) => ({
    results: 4,
    operands: ['bits', 'below32'],
    body: `${name} %y0|%p0, %x0, %x1, ${name.includes('up') ? 0 : 31}, -1; selp.b32 %y1, 1, 0, %p0;
      ${name} %y2|%p0, %x0, %x1, ${name.includes('up') ? 0x1800 : 0x181f}, -1; selp.b32 %y3, 1, 0, %p0;`,
  })),
  ...each('vote.sync.{all,any,uni}.pred', (name) => ({
    operands: ['below4'],
    body: `and.b32 %r0, %t, 28; shl.b32 %r0, 15, %r0; setp.ne.b32 %p0, %x0, 0; ${name} %p1, %p0, %r0; selp.b32 %y0, 1, 0, %p1;`,
  })),
  ...each('vote.sync.ballot.b32', (name) => ({
    operands: ['below2'],
    body: `setp.ne.b32 %p0, %x0, 0; ${name} %y0, !%p0, -1;`,
  })),
  ...each('match.{any,all}.sync.b32', (name) => ({ operands: ['below5'], body: `${name} %y0, %x0, -1;` })),
  ...each('redux.sync.{add.s32,min.s32,max.u32,and.b32,or.b32,xor.b32}', (name) => ({ body: `${name} %y0, %x0, -1;` })),
  ...each('elect.sync', (name) => ({ results: 2, body: `${name} %y0|%p0, -1; selp.b32 %y1, 1, 0, %p0;` })),
  ...each('%{laneid,lanemask_eq,lanemask_lt,lanemask_le,lanemask_gt,lanemask_ge}', (name) => ({
    body: `mov.u32 %y0, ${name};`,
  })),
  ...each('bar.red.{popc.u32,and.pred,or.pred}', (name) => ({
    operands: ['below60'],
    body: `setp.ne.b32 %p0, %x0, 0; ${name.includes('popc') ? `${name} %y0, 0, %p0;` : `${name} %p1, 0, %p0; selp.b32 %y0, 1, 0, %p1;`}`,
  })),
  ...each('bar.arrive', () => ({
    body: `setp.lt.u32 %p0, %t, 64; and.b32 %r0, %t, 63; mad.lo.u32 %r0, %r0, 4, %s;
      @%p0 st.shared.b32 [%r0], %x0; @%p0 bar.arrive 3, 128; @!%p0 bar.sync 3, 128; @!%p0 ld.shared.b32 %y0, [%r0];`,
  })),
];

export const MEMORY = [
  ...each('ld.global.{s8,u8,s16,u16}', (name) => ({ body: `${name} %y0, [%at+6];` })),
  ...each('atom.shared.{add.u32,min.s32,max.u32,and.b32,or.b32,xor.b32,inc.u32,dec.u32,exch.b32}', (name) => ({
    results: 2,
    body: `${STAGE} ${name} %y0, [%r0], %x1; ld.shared.b32 %y1, [%r0];`,
  })),
  ...each('atom.shared.cas.b32', (name) => ({
    results: 2,
    operands: ['below3'],
    body: `${STAGE} ${name} %y0, [%r0], %x1, 7; ld.shared.b32 %y1, [%r0];`,
  })),
  ...each('red.shared.add.{f32,noftz.f16x2,noftz.bf16x2}', (name) => {
    const format = /b?f\d+/.exec(name)[0];
    return { format, operands: [`${format}:tame`], body: `${STAGE} ${name} [%r0], %x1; ld.shared.b32 %y0, [%r0];` };
  }),
  ...each('atom.shared.add.u64', (name) => ({
    results: 2,
    body: `${STAGE} mov.b64 %l0, {%x2, %x3}; ${name} %l1, [%s], %l0; bar.sync 0; ld.shared.v2.b32 {%y0, %y1}, [%s];`,
  })),
  ...each('cp.async.{ca.shared.global 4,ca.shared.global 8,cg.shared.global 16}', (name) => {
    const [mnemonic, bytes] = name.split(' ');
    return {
      results: 4,
      operands: ['bits', `below${Number(bytes) + 1}`, 'bits'],
      body: `${STAGE} ${mnemonic} [%r0], [%at+32], ${bytes}, %x1; cp.async.commit_group; cp.async.wait_group 0; ld.shared.v4.b32 ${list('y', 4)}, [%r0];`,
    };
  }),
];

/** Each lane names a row of its own, in no simple order. */
const ROW = 'mul.lo.u32 %r1, %t, 37; and.b32 %r1, %r1, 511; mad.lo.u32 %r1, %r1, 16, %s;';
const countIn = (name) => Number(/\.x(\d)/.exec(name)[1]);

export const TILES = [
  ...each('ldmatrix.sync.aligned.m8n8.x{1,2,4}{,.trans}.shared.b16', (name) => ({
    results: countIn(name),
    body: `${STAGE} ${ROW} ${name} ${list('y', countIn(name))}, [%r1];`,
  })),
  ...each('stmatrix.sync.aligned.m8n8.x{1,2,4}{,.trans}.shared.b16', (name) => ({
    results: INPUTS,
    body: `${STAGE} ${ROW} ${name} [%r1], ${list('x', countIn(name), 3)}; bar.sync 0; ${UNSTAGE}`,
  })),
  ...each('movmatrix.sync.aligned.m8n8.trans.b16', (name) => ({ body: `${name} %y0, %x0;` })),
];

const BITS = { f64: 64, f32: 32, tf32: 32, s32: 32, f16: 16, bf16: 16, s4: 4, u4: 4 };
const bitsOf = (type) => BITS[type] ?? 8;
const isWhole = (type) => /^[su]\d/.test(type);
const holding = (type, sort) => (isWhole(type) ? 'bits' : `${type.replace('tf32', 'f32')}:${sort}`);
const partsOf = (name) => ({
  shape: /m(\d+)n(\d+)k(\d+)/.exec(name).slice(1).map(Number),
  types: name.split('.').filter((part) => /^(?:[sfu]|bf|tf)\d|^e\dm/.test(part)),
});

/** With small whole numbers every sum is exact, so the layouts must agree to the bit. With others, the rounding must be near. */
function products(pattern, make) {
  return spellings(pattern).flatMap((name) => {
    const { types } = partsOf(name);
    const format = isWhole(types[0]) ? undefined : types[0];
    const within = types.some((type) => type[0] === 'e') || format === 'f16' ? 3e-2 : format === 'f64' ? 1e-13 : 2e-5;
    const exact = { name, format, ...make(name, 'whole') };
    return format ? [exact, { name: `${name}, rounding`, format, within, ...make(name, 'tame') }] : [exact];
  });
}

function mma(name, sort) {
  const {
    shape: [m, n, k],
    types: [d, a, b, c],
  } = partsOf(name);
  const [as, bs, cs] = [(m * k * bitsOf(a)) / 1024, (n * k * bitsOf(b)) / 1024, (m * n * bitsOf(c)) / 1024];
  if (d === 'f64') {
    const moves = lines(8, (at) => `mov.b64 %l${at}, {%x${2 * at}, %x${2 * at + 1}};`);
    const body = `${moves} ${name} ${list('l', cs / 2, 8)}, ${list('l', as / 2)}, ${list('l', bs / 2, 2)}, ${list('l', cs / 2, 4)};
      ${lines(cs / 2, (at) => `mov.b64 {%y${2 * at}, %y${2 * at + 1}}, %l${8 + at};`)}`;
    return { results: cs, operands: [holding(d, sort)], body };
  }
  const operands = [
    [as, a],
    [bs, b],
    [cs, c],
  ].flatMap(([count, type]) => Array.from({ length: count }, () => holding(type, sort)));
  return {
    results: cs,
    operands,
    body: `${name} ${list('y', cs)}, ${list('x', as)}, ${list('x', bs, as)}, ${list('x', cs, as + bs)};`,
  };
}

/** The fragments' layouts are not documented, so the product goes from memory to memory. */
function wmma(name, sort) {
  const {
    shape: [m, n, k],
    types: [d, a],
  } = partsOf(name);
  const [, first, second] = /\.(row|col)\.(row|col)/.exec(name);
  const shape = `m${m}n${n}k${k}`;
  const [as, bs] = [m, n].map((rows) => (a === 'f16' ? 8 : (rows * k * bitsOf(a)) / 1024));
  const cs = (m * n * bitsOf(d)) / 1024;
  return {
    results: 0,
    threads: 32,
    operands: [holding(a, sort)],
    body: `.reg .b32 %a<8>, %b<8>, %c<8>;
      wmma.load.a.sync.aligned.${first}.${shape}.global.${a} ${list('a', as)}, [%in];
      wmma.load.b.sync.aligned.${second}.${shape}.global.${a} ${list('b', bs)}, [%in+1024];
      wmma.load.c.sync.aligned.row.${shape}.global.${d} ${list('c', cs)}, [%out];
      wmma.mma.sync.aligned.${first}.${second}.${shape}.${a === 'f16' ? `${d}.${d}` : `${d}.${a}.${a}.${d}`} ${list('c', cs)}, ${list('a', as)}, ${list('b', bs)}, ${list('c', cs)};
      wmma.store.d.sync.aligned.${second}.${shape}.global.${d} [%out], ${list('c', cs)}, ${second === 'row' ? n : m};`,
  };
}

export const PRODUCTS = [
  ...products('mma.sync.aligned.m16n8k{8,16}.row.col.{f32.f16.f16.f32,f16.f16.f16.f16,f32.bf16.bf16.f32}', mma),
  ...products('mma.sync.aligned.m16n8k{4,8}.row.col.f32.tf32.tf32.f32', mma),
  ...products('mma.sync.aligned.m16n8k32.row.col.f32.{e4m3.e4m3,e5m2.e4m3}.f32', mma),
  ...products('mma.sync.aligned.{m8n8k16,m16n8k16,m16n8k32}.row.col{,.satfinite}.s32.{s8.s8,u8.s8}.s32', mma),
  ...products('mma.sync.aligned.{m8n8k32,m16n8k64}.row.col.s32.s4.u4.s32', mma),
  ...products('mma.sync.aligned.{m8n8k4,m16n8k4}.row.col.f64.f64.f64.f64', mma),
  ...products('wmma.{row.col,col.row}.{m16n16k16,m32n8k16,m8n32k16}.{f32.f16,f16.f16,f32.bf16,s32.s8}', wmma),
  ...products('wmma.{row.col,col.row}.m16n16k8.f32.tf32', wmma),
];

/** The name ends in the swizzle, where A is, and which operands are transposed. The input fills shared memory four times. */
function wgmma(name, sort) {
  const [mnemonic, swizzle, place, transposes = ''] = name.split(' ');
  const {
    shape: [, n],
    types: [d, a],
  } = partsOf(mnemonic);
  const mode = { 0: 0, 128: 1, 64: 2, 32: 3 }[swizzle];
  const results = (64 * n * bitsOf(d)) / 4096;
  const descriptor = (register, start) =>
    `add.u32 %r2, %s, ${start}; bfe.u32 %r2, %r2, 4, 14; or.b32 %r2, %r2, ${(2048 >> 4) << 16}; mov.b64 ${register}, {%r2, ${((mode << 30) | (1024 >> 4)) >>> 0}};`;
  const turned =
    bitsOf(a) !== 16
      ? ''
      : `${place === 'shared' ? `, ${Number(transposes.includes('A'))}` : ''}, ${Number(transposes.includes('B'))}`;
  const product = (adds, sign) =>
    `${mnemonic} ${list('y', results)}, ${place === 'shared' ? '%l0' : list('x', 4)}, %l1, ${adds}${isWhole(d) ? '' : `, 1, ${sign}${turned}`};`;
  const copies = lines(3, (copy) =>
    lines(
      4,
      (at) => `st.shared.v4.b32 [%r0+${8192 * (copy + 1) + 16 * at}], ${list('x', 4, 4 * ((at + copy + 1) % 4))};`,
    ),
  );
  // A step along K within a swizzled row moves the start off its pattern's boundary.
  const step = Number(swizzle) > 32 && !transposes ? 32 : 0;
  return {
    results,
    operands: [holding(a, sort)],
    body: `${STAGE} ${copies} fence.proxy.async; bar.sync 0; ${descriptor('%l0', step)} ${descriptor('%l1', 16384 + step)}
      wgmma.fence.sync.aligned; ${product(0, -1)} ${product(1, -1)} wgmma.commit_group.sync.aligned; wgmma.wait_group.sync.aligned 0;`,
  };
}

const WGMMA = 'wgmma.mma_async.sync.aligned';
export const WARPGROUPS = [
  ...products(`${WGMMA}.m64n64k16.f32.bf16.bf16 {0,32,64,128} {shared,shared A,shared B,registers,registers B}`, wgmma),
  ...products(`${WGMMA}.{m64n8k16.f32,m64n24k16.f16}.f16.f16 128 shared`, wgmma),
  ...products(
    `${WGMMA}.{m64n32k8.f32.tf32.tf32,m64n32k32.f32.e4m3.e5m2,m64n32k32.s32.s8.u8} {0,128} {shared,registers}`,
    wgmma,
  ),
];

const FIRST = 'setp.eq.u32 %p0, %t, 0;';
const init = (count) => `${FIRST} @%p0 mbarrier.init.shared.b64 [%m], ${count}; fence.proxy.async; bar.sync 0;`;
const expect = (bytes) => `@%p0 mbarrier.arrive.expect_tx.shared.b64 _, [%m], ${bytes};`;
/** It gives up in the end, so that no mistake here can hang a card. */
const WAIT = `{ mov.b32 %r15, 0; AGAIN: mbarrier.test_wait.parity.shared.b64 %p1, [%m], 0; add.u32 %r15, %r15, 1;
  setp.lt.and.u32 %p1, %r15, 1000000, !%p1; @%p1 bra AGAIN; }`;
const DRAIN = 'cp.async.bulk.commit_group; cp.async.bulk.wait_group 0;';
const CLUSTER_SYNC = 'barrier.cluster.arrive; barrier.cluster.wait;';
const LOAD = 'shared::cluster.global.mbarrier::complete_tx::bytes';

/** The box hangs over the tensor's far corner, or its near one. Coordinates are innermost first. */
const MAPS = [
  { scalar: 'f16', shape: [32, 128], box: [16, 64], swizzle: 128, at: [96, 20] },
  { scalar: 'f16', shape: [32, 128], box: [32, 32], swizzle: 64, at: [-8, -3] },
  { scalar: 'f32', shape: [4, 16, 32], box: [2, 8, 8], swizzle: 32, at: [8, 12, 1] },
  { scalar: 'u32', shape: [2, 2, 4, 8, 16], box: [2, 1, 3, 4, 12], swizzle: 0, at: [8, 1, 2, 1, 0] },
  { scalar: 'u32', shape: [2048], box: [256], swizzle: 0, at: [1900] },
];

function tensorCases({ at, ...map }): Case[] {
  const bytes = map.box.reduce((all, length) => all * length, map.scalar === 'f16' ? 2 : 4);
  const [name, about] = [`cp.async.bulk.tensor.${at.length}d`, `${map.scalar} swizzle ${map.swizzle}`];
  const store = (mnemonic) => `@%p0 ${mnemonic} [%to, {${at.map((one) => Math.max(one, 0))}}], [%s]; ${DRAIN}`;
  const reduce = store(`cp.reduce.async.bulk.tensor.${at.length}d.global.shared::cta.add.bulk_group`);
  const common = { map, operands: [map.scalar === 'u32' ? 'bits' : `${map.scalar}:tame`] };
  return [
    {
      ...common,
      name: `${name} load ${about}`,
      results: INPUTS,
      body: `${STAGE} ${init(1)} ${expect(bytes)} @%p0 ${name}.${LOAD} [%s], [%from, {${at}}], [%m]; ${WAIT} ${UNSTAGE}`,
    },
    {
      ...common,
      name: `${name} store ${about}`,
      results: 0,
      body: `${STAGE} ${FIRST} ${store(`${name}.global.shared::cta.bulk_group`)}`,
    },
    { ...common, name: `${name} reduce ${about}`, results: 0, body: `${STAGE} ${FIRST} ${reduce} ${reduce}` },
  ];
}

export const COPIES = [
  ...MAPS.flatMap(tensorCases),
  ...each('cp.async.bulk load', () => ({
    results: INPUTS,
    body: `${STAGE} ${init(1)} ${expect(1024)} @%p0 cp.async.bulk.${LOAD} [%s+32], [%in+512], 1024, [%m]; ${WAIT} ${UNSTAGE}`,
  })),
  ...each(
    'cp.{async.bulk.global.shared::cta.bulk_group,reduce.async.bulk.global.shared::cta.bulk_group.max.s32}',
    (name) => ({
      results: 0,
      body: `${STAGE} ${FIRST} @%p0 ${name} [%out+64], [%s+16], 2048; ${DRAIN}`,
    }),
  ),
  ...each('cp.async.mbarrier.arrive.noinc', (name) => ({
    results: 4,
    body: `${init(128)} mad.lo.u32 %r0, %t, 16, %s; cp.async.cg.shared.global [%r0], [%at], 16; ${name}.shared.b64 [%m]; ${WAIT}
      xor.b32 %r0, %t, 77; mad.lo.u32 %r0, %r0, 16, %s; ld.shared.v4.b32 ${list('y', 4)}, [%r0];`,
  })),
  ...each('mbarrier phases', () => {
    const test = (at, what) => `mbarrier.test_wait${what}; selp.b32 %y${at}, 1, 0, %p1;`;
    const parity = (at, bit) => test(at, `.parity.shared.b64 %p1, [%m], ${bit}`);
    return {
      threads: 1,
      results: 8,
      body: `${init(3)} ${parity(0, 0)} ${parity(1, 1)} mbarrier.arrive.shared.b64 %l0, [%m], 2; ${test(2, '.shared.b64 %p1, [%m], %l0')}
        mbarrier.expect_tx.shared.b64 [%m], 16; mbarrier.arrive_drop.shared.b64 %l1, [%m]; ${parity(3, 0)}
        mbarrier.complete_tx.shared.b64 [%m], 16; ${parity(4, 0)} ${test(5, '.shared.b64 %p1, [%m], %l0')}
        ${parity(6, 1)} mbarrier.arrive.shared.b64 %l0, [%m], 2; ${parity(7, 1)}`,
    };
  }),
];

const PAIRS = { blocks: 4, cluster: 2 };
const PEER = 'mov.u32 %r4, %cluster_ctarank; xor.b32 %r5, %r4, 1;';

export const CLUSTERS = [
  ...each('%{clusterid.x,nclusterid.x,cluster_ctaid.x,cluster_nctaid.x,cluster_ctarank,cluster_nctarank}', (name) => ({
    ...PAIRS,
    body: `mov.u32 %y0, ${name};`,
  })),
  ...each('mapa', () => ({
    ...PAIRS,
    results: 3,
    body: `${STAGE} ${CLUSTER_SYNC} ${PEER} mapa.shared::cluster.u32 %r6, %r0, %r5; ld.shared::cluster.b32 %y0, [%r6];
      getctarank.shared::cluster.u32 %y1, %r6; cvt.u64.u32 %l0, %r0; cvta.shared.u64 %l0, %l0; mapa.u64 %l0, %l0, %r5; ld.b32 %y2, [%l0+8]; ${CLUSTER_SYNC}`,
  })),
  ...each('multicast', () => ({
    ...PAIRS,
    results: INPUTS,
    body: `${STAGE} ${init(1)} ${expect(2048)} ${CLUSTER_SYNC} ${PEER} mad.lo.u32 %r6, %r4, 1024, %s; mov.b16 %h0, 3;
      @%p0 cp.async.bulk.${LOAD}.multicast::cluster [%r6], [%at+2048], 1024, [%m], %h0; ${WAIT} ${UNSTAGE} ${CLUSTER_SYNC}`,
  })),
  ...each('st.async', () => ({
    ...PAIRS,
    results: INPUTS,
    body: `${STAGE} ${init(1)} ${expect(512)} ${CLUSTER_SYNC} ${PEER} mapa.shared::cluster.u32 %r6, %r0, %r5; mapa.shared::cluster.u32 %r7, %m, %r5;
      st.async.shared::cluster.mbarrier::complete_tx::bytes.b32 [%r6+4], %x5, [%r7]; ${WAIT} ${UNSTAGE} ${CLUSTER_SYNC}`,
  })),
];
