/** One instruction a case, on each lane's own operands. */
import type { Case } from './case';

/** Each `{a,b}` stands for both. */
export function spellings(pattern: string): string[] {
  const [, before, choices, after] = /^(.*?)\{([^{}]*)\}(.*)$/.exec(pattern) ?? [];
  return choices === undefined ? [pattern] : choices.split(',').flatMap((one) => spellings(before + one + after));
}

const FLOAT = /^(f16|bf16|f32|f64|e4m3|e5m2)(x2)?$/;
const bitsOf = (type) =>
  type === 'pred' ? 1 : /^e\dm\dx2/.test(type) ? 16 : Number(/\d+/.exec(type)[0]) * (type.endsWith('x2') ? 2 : 1);

/**
 * An operand is `t` for the mnemonic's last type, `T` for its first, `w` for twice as wide, another type, or a number.
 * `type=kind` says what it holds.
 */
function scalar(mnemonic, shape, options): Case {
  const types = mnemonic.split('.').filter((part) => /^(?:[bsuf]|bf|tf)\d+(?:x2)?$|^e\dm|^pred/.test(part));
  const lines = [];
  const operands = [];
  let word = 0;
  const all = shape.split(' ').map((spelled, at) => {
    const [letter, kind] = spelled.split('=');
    if (/^\d/.test(letter)) return { text: letter };
    const type = { t: types.at(-1), T: types[0], w: `b${2 * bitsOf(types[0])}` }[letter] ?? letter;
    const [bits, format] = [bitsOf(type), FLOAT.exec(type)?.[1]];
    const text = `%${bits === 1 ? 'p' : bits <= 16 ? 'h' : bits === 64 ? 'l' : 'r'}${at}`;
    if (at === 0) return { text, bits, format };
    const [x, next] = [`%x${word}`, `%x${word + 1}`];
    word += bits === 64 ? 2 : 1;
    const drawn = kind ?? (format ? format + (options.sort ?? '') : bits === 1 ? 'below2' : 'bits');
    operands.push(...(bits === 64 && !format ? [drawn, 'bits'] : [drawn]));
    lines.push(
      bits === 1
        ? `setp.ne.b32 ${text}, ${x}, 0;`
        : bits <= 16
          ? `cvt.u16.u32 ${text}, ${x};`
          : bits === 64
            ? `mov.b64 ${text}, {${x}, ${next}};`
            : `mov.b32 ${text}, ${x};`,
    );
    return { text };
  });
  const [{ text, bits, format }] = all;
  const out =
    bits === 1
      ? `selp.b32 %y0, 1, 0, ${text};`
      : bits <= 16
        ? `cvt.u32.u16 %y0, ${text};`
        : bits === 64
          ? `mov.b64 {%y0, %y1}, ${text};`
          : `mov.b32 %y0, ${text};`;
  const body = [...lines, `${mnemonic} ${all.map((one) => one.text).join(', ')};`, out].join('\n');
  return { name: mnemonic, body, results: bits === 64 ? 2 : 1, operands, format, within: options.within };
}

const cases = (pattern, shape, options = {}) => spellings(pattern).map((mnemonic) => scalar(mnemonic, shape, options));
const ALL = '{s,u}{16,32,64}';
const MODES = '{rn,rz,rm,rp}';
const near = (within, sort = ':tame') => ({ within, sort });

export const INTEGERS = [
  ...cases(`{add,sub,mul.lo,mul.hi,min,max}.${ALL}`, 't t t'),
  ...cases(`{div,rem}.${ALL}`, 't t t=divisor'),
  ...cases(`mad.{lo,hi}.${ALL}`, 't t t t'),
  ...cases('mul.wide.{s,u}{16,32}', 'w t t'),
  ...cases('mad.wide.{s,u}{16,32}', 'w t t w'),
  ...cases('{add,sub}.sat.s32', 't t t'),
  ...cases('{add,min,max}.{s,u}16x2', 't t t'),
  ...cases('max.relu.s32', 't t t'),
  ...cases('mul24.{lo,hi}.{s,u}32', 't t t'),
  ...cases('{mad24.lo,sad}.{s,u}32', 't t t t'),
  ...cases('{abs,neg}.s{16,32,64}', 't t'),
  ...cases('{dp4a,dp2a.lo,dp2a.hi}.{s,u}32.{s,u}32', 't t t t'),
  ...cases(`setp.{eq,ne,lt,le,gt,ge}.${ALL}`, 'pred t t'),
  ...cases('setp.{lo,hs}.{and,or,xor}.u32', 'pred t t pred'),
  ...cases('set.lt.{u32,f32}.s32', 'T t t'),
  ...cases('selp.b{16,32,64}', 't t t pred'),
  ...cases('slct.b32.{s32,f32}', 'T T T t'),
  {
    name: 'carries',
    results: 6,
    operands: ['bits'],
    body: `add.cc.u32 %y0, %x0, %x1; addc.cc.u32 %y1, %x2, %x3; madc.hi.u32 %y2, %x4, %x5, %x6;
      sub.cc.u32 %y3, %x0, %x1; subc.cc.u32 %y4, %x2, %x3; subc.u32 %y5, %x4, %x5;`,
  },
];

export const BITS = [
  ...cases('{and,or,xor}.{pred,b16,b32,b64}', 't t t'),
  ...cases('{not,cnot}.b{16,32,64}', 't t'),
  ...cases('{shl.b,shr.u,shr.s}{16,32,64}', 't t u32=below70'),
  ...cases('shf.{l,r}.{wrap,clamp}.b32', 't t t u32=below70'),
  ...cases('{popc,clz}.b{32,64}', 'u32 t'),
  ...cases('brev.b{32,64}', 't t'),
  ...cases('bfind{,.shiftamt}.{s,u}{32,64}', 'u32 t'),
  ...cases('bfe.{s,u}{32,64}', 't t u32=below70 u32=below70'),
  ...cases('bfi.b{32,64}', 't t t u32=below70 u32=below70'),
  ...cases('bmsk.{clamp,wrap}.b32', 't t=below40 t=below40'),
  ...cases('szext.{clamp,wrap}.{s,u}32', 't t t=below40'),
  ...cases('prmt.b32{,.f4e,.b4e,.rc8,.ecl,.ecr,.rc16}', 't t t t'),
  ...cases('lop3.b32', 't t t t 0xca'),
  ...cases('v{add,sub,absdiff,avrg,min,max}{2,4}.{s32.s32.s32,u32.u32.u32}{,.sat,.add}', 't t t t'),
  ...cases('vset{2,4}.{s32.s32,u32.u32}.{ne,lt}', 't t t t'),
];

export const FLOATS = [
  ...cases(`{add,sub,mul,div}.${MODES}.f32`, 't t t'),
  ...cases(`{add,mul}.${MODES}.f64`, 't t t', { sort: ':tame' }),
  ...cases('{sub,div}.rn.f64', 't t t'),
  ...cases(`fma.${MODES}.f32`, 't t t t'),
  ...cases('fma.{rn,rz}.f64', 't t t t', { sort: ':tame' }),
  ...cases(`{rcp,sqrt}.${MODES}.f32`, 't t'),
  ...cases('{rcp,sqrt}.rn.f64', 't t'),
  ...cases('{add,mul}.rn.{ftz,sat}.f32', 't t t'),
  ...cases('{add,sub,mul}.rn.{f16,f16x2,bf16,bf16x2}', 't t t'),
  ...cases('fma.rn{,.relu}.{f16,f16x2,bf16,bf16x2}', 't t t t'),
  ...cases('{min,max}{,.NaN}.{f32,f16x2,bf16}', 't t t'),
  ...cases('{min,max}.f64', 't t t'),
  ...cases('{abs,neg}.{f32,f64,f16x2,bf16}', 't t'),
  ...cases('copysign.{f32,f64}', 't t t', { sort: ':tame' }),
  ...cases('testp.{finite,infinite,number,notanumber,normal,subnormal}.{f32,f64}', 'pred t'),
  ...cases('setp.{eq,ne,lt,ge,equ,neu,ltu,geu,num,nan}.{f32,f64,f16}', 'pred t t'),
  ...cases('set.{gt,leu}.{u32,f16x2}.f16x2', 'T t t'),
  ...cases('{sin,cos,ex2}.approx.f32', 't t', near(2e-6)),
  ...cases('{lg2,rcp,sqrt,rsqrt}.approx{,.ftz}.f32', 't t', near(1e-6, ':positive')),
  ...cases('div.{approx,full}.f32', 't t t', near(1e-6, ':positive')),
  ...cases('{rcp,rsqrt}.approx.ftz.f64', 't t', near(1e-5, ':positive')),
  ...cases('tanh.approx.f32', 't t', near(1e-3)),
  ...cases('{ex2,tanh}.approx.f16x2', 't t', near(2e-3)),
];

export const CONVERSIONS = [
  ...cases(`cvt.${ALL}.{s8,u8,s16,u32,s32,s64}`, 'T t'),
  ...cases('cvt.sat.{s16,u16,u32}.{s32,s64}', 'T t'),
  ...cases(`cvt.${MODES}.{f16,f32,f64}.{s32,u32,s64,u64}`, 'T t'),
  ...cases('cvt.{rni,rzi,rmi,rpi}.{s16,s32,u32,s64,u64}.{f16,f32,f64}', 'T t'),
  ...cases('cvt.{rni,rzi,rmi,rpi}.{f32.f32,f64.f64,f16.f16}', 'T t'),
  ...cases(`cvt.${MODES}.{f16.f32,bf16.f32,f32.f64,f16.f64}`, 'T t'),
  ...cases('cvt.{f32.f16,f32.bf16,f64.f32,ftz.f64.f32,sat.f32.f32,rn.satfinite.f16.f32}', 'T t'),
  ...cases('cvt.rn{,.relu}.{f16x2,bf16x2,satfinite.e4m3x2,satfinite.e5m2x2}.f32', 'T t t'),
  ...cases('cvt.rn.{f16x2.e4m3x2,f16x2.e5m2x2,satfinite.e4m3x2.f16x2}', 'T t'),
  ...cases('cvt.{rna,rn}.tf32.f32', 'f32 t', { sort: ':tame' }),
  ...cases('cvt.pack.sat.{s16,u16}.s32', 'b32 t t'),
  ...cases('cvt.pack.sat.{s8,u8}.s32.b32', 'b32 t t t'),
];
