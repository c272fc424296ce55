import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { SourceFile } from '../../server/src/source/file';
import { BUILT_IN, predefinedMacros, readDefinitions } from '../../server/src/source/preprocess/prelude';
import { preprocess } from '../../server/src/source/preprocess/preprocessor';
import { clangTokens, ourTokens } from '../support/clang';
import { needTool } from '../support/tools';
import { sourcesOf, targetNamed } from '../support/units';

function expand(text: string, { target = 'cuda', headers = {}, defines = [] } = {}): string {
  const { dialect } = targetNamed(target);
  const predefined = predefinedMacros(targetNamed(target), defines);
  return ourTokens(
    preprocess(new SourceFile('/k.cu', text), { dialect, predefined, sources: sourcesOf(headers) }),
  ).join(' ');
}

/** `|` stands for a line break. */
const CASES = [
  ['#define A A B|#define B A|A', 'A A'],
  ['#define F(x) x G|#define G(x) F(x)|F(1)(2)(3)', '1 2 G ( 3 )'],
  ['#define F(x) [x]|F F (1) F|(2)', 'F [ 1 ] [ 2 ]'],
  [String.raw`#define S(x) #x|S( a  +/**/b "c\n" )`, String.raw`"a + b \"c\\n\""`],
  ['#define N 2|#define S(x) #x|#define T(x) S(x)|S(N) T(N)', '"N" "2"'],
  ['#define C(a, b) a##b|#define xy 1|C(x, y) C(, y) C(x,) C(,) C(<, <)', '1 y x <<'],
  [
    '#define V(a, ...) f(a __VA_OPT__(,) __VA_ARGS__)|#define E|V(1) V(1, E) V(1, 2, 3)',
    'f ( 1 ) f ( 1 ) f ( 1 , 2 , 3 )',
  ],
  ['#define V(a, rest...) f(a, ##rest)|V(1) V(1, 2)', 'f ( 1 ) f ( 1 , 2 )'],
  ['#define M -|#define E|-M M- +E+ 1 E.5', '- - - - + + 1 .5'],
  ['#define F(x) x|F(a|#if 0|b|#else|c|#endif|)', 'a c'],
  ['#if -1 < 0u|a|#elif 1 ? 2 : 1 / 0|b|#else|c|#endif', 'b'],
  ["#if 0xffffffff + 1 == 0x100000000 && 'a' == 97 && true and not 0|a|#endif", 'a'],
  ['#define D defined(D)|#if D && !defined E|a|#endif', 'a'],
  ["#if 0|it's|#if 1|#else|#endif|#else|a|#endif", 'a'],
  ['#define A 1|#pragma push_macro("A")|#undef A|A|#pragma pop_macro("A")|A', 'A 1'],
  ['#define LO\\|NG 1 \\|+ 2|LONG // x \\|y|z', '1 + 2 z'],
  ['/*|*/ # define A /*|*/ 1|A R"(|#define B|)"', '1 R"(\n#define B\n)"'],
  ['__COUNTER__ __COUNTER__|__LINE__', '0 1 2'],
  ['a _Pragma("unroll") b|#pragma unroll|c', 'a b c'],
].map(([source, tokens]) => [source.replaceAll('|', '\n'), tokens]);

test.for(CASES)('%j', ([source, tokens]) => expect(expand(source)).toBe(tokens));

test('clang gives those same tokens', (context) => {
  const clang = needTool(context, 'clang-22', 'clang');
  for (const [source, tokens] of CASES) expect(clangTokens(clang, ['-'], source).tokens.join(' ')).toBe(tokens);
});

describe('the prelude', () => {
  const probe = '__CUDA_ARCH__ __HIP_PLATFORM_AMD__ __gfx942__ __GFX12__ __AMDGCN_WAVEFRONT_SIZE __METAL_VERSION__';
  const defined = (target: string) => expand(probe, { target }).replace(/__\w+/g, '-');
  test.for([
    ['sm_80', '800 - - - - -'],
    ['gfx942', '- 1 1 - 64 -'],
    ['gfx1201', '- 1 - 1 32 -'],
    ['metal3.1', '- - - - - 310'],
  ])('of %s', ([target, values]) => expect(defined(target)).toBe(values));

  test('gives way to -D, of which the last wins', () =>
    expect(expand('A B(2) __CUDA_ARCH__', { defines: ['A', 'B(x)=x==1', '__CUDA_ARCH__=1', '__CUDA_ARCH__=2'] })).toBe(
      '1 2 == 1 2',
    ));
});

describe('includes', () => {
  const headers = { 'once.h': '#pragma once\nonce', 'guard.h': '#ifndef G\n#define G\nguard\n#endif', 'x.h': 'X' };
  test('are read once if they ask, and afresh under other macros', () => {
    const twice = ['once.h', 'guard.h'].map((name) => `#include "${name}"\n#include <${name}>\n`).join('');
    const computed = '#define H "x.h"\n#define X 1\n#include H\n#undef X\n#include H';
    expect(expand(twice + computed, { headers })).toBe('once guard 1 X');
  });

  test("__has_include knows the project's headers and the target's vendor", () => {
    const names = ['"x.h"', '"y.h"', '<hip/hip_runtime.h>', '<cuda_runtime.h>', '<cstdint>'];
    const source = names.map((name, at) => `#if __has_include(${name})\n${at}\n#endif\n`).join('');
    expect(expand(source, { headers, target: 'hip' })).toBe('0 2 4');
  });
});

describe('half-typed input', () => {
  test.for([
    ['#define F(a, b) a|F(1, |int x;|#define G 2|G', 'F ( 1 , int x ; 2'],
    ['#define F(a, b) a|F(1) x', 'F ( 1 ) x'],
    ['#if|a|#else|b|#endif|#endif|#else|c', 'b c'],
    ['#if 1 / 0|a|#endif|#define|#define F(|#include|#include <|#|b|#if 1|c', 'b c'],
    ['#define UNROLL #pragma unroll|UNROLL for', 'for'],
  ])('%s', ([source, tokens]) => expect(expand(source.replaceAll('|', '\n'))).toBe(tokens));
});

describe('agrees with clang on generated', () => {
  const SEPARATOR = 'next_program';

  /** One run of clang for all the programs; those that it rejects are left out. */
  function compare(clang: string, generated: string[], leastCompared: number): void {
    const programs = generated.toSorted((a, b) => a.length - b.length);
    const texts = programs.map(
      (program) => `${program}\n${['A', 'B', 'F', 'G', 'V'].map((name) => `#undef ${name}\n`).join('')}${SEPARATOR}\n`,
    );
    const { tokens, failedLines } = clangTokens(clang, ['-'], texts.join(''));
    const theirs = tokens.join(' ').split(SEPARATOR);
    expect(theirs).toHaveLength(texts.length + 1);
    let [line, compared] = [1, 0];
    texts.forEach((text, index) => {
      const first = line;
      line += text.split('\n').length - 1;
      if (failedLines.some((failed) => failed >= first && failed < line)) return;
      const options = { dialect: 'cuda', predefined: readDefinitions(BUILT_IN), sources: sourcesOf({}) };
      const ours = ourTokens(preprocess(new SourceFile('/k.cu', programs[index]), options));
      expect(ours.join(' '), programs[index]).toBe(theirs[index].trim());
      compared++;
    });
    expect(compared).toBeGreaterThan(leastCompared);
  }

  /** Text whose brackets balance, so that no program reaches into the next. */
  const text = (...extra: string[]) =>
    fc.letrec((tie) => ({
      item: fc.oneof(
        { maxDepth: 3, withCrossShrink: true },
        { weight: 4, arbitrary: fc.constantFrom('A', 'B', 'F', 'G', 'V', 'x', '1', '+', '"s\\n"', ...extra) },
        fc.tuple(fc.constantFrom('F', 'V', ''), tie('run')).map(([name, a]) => `${name}(${a})`),
        fc.tuple(fc.constantFrom('G', 'V ', ''), tie('run'), tie('run')).map(([name, a, b]) => `${name}(${a},${b})`),
      ),
      run: fc.array(tie('item'), { maxLength: 3 }).map((items) => items.join(' ')),
    })).run;

  // Clang passes a space in or before an empty __VA_OPT__ on to the next token, which shows only once that is
  // stringified in turn. The standard does not ask for it, so those two are written without spaces.
  test('macros', (context) => {
    const program = fc
      .tuple(
        text(),
        text('x ## 1', 'F ## x'),
        text('p', 'p', '#p', 'p ## x', 'x ## p', '-p-'),
        text('p', 'q', '#q', 'p ## q', 'p##q##p'),
        text(
          'p',
          '__VA_ARGS__',
          '#__VA_ARGS__',
          '__VA_OPT__(p+x)',
          '[#__VA_OPT__(p)]',
          'x ## __VA_OPT__(p)',
          '[x , ## __VA_ARGS__]',
        ),
        fc.array(text(), { minLength: 3, maxLength: 3 }),
      )
      .map(([a, b, f, g, v, uses]) =>
        [`#define A ${a}`, `#define B ${b}`, `#define F(p) ${f}`, `#define G(p, q) ${g}`, `#define V(p, ...) ${v}`]
          .concat(uses.map((use) => `${use} ;`))
          .join('\n'),
      );
    compare(needTool(context, 'clang-22', 'clang'), fc.sample(program, { seed: 1, numRuns: 3000 }), 1500);
  });

  test('conditions', (context) => {
    const atoms = '0 1 2 7 0u 3u 010 0xffffffff 4294967296 0x7fffffffffffffff 0xffffffffffffffff A x true'.split(' ');
    const operators = '+ - * / % < > <= >= == != & | ^ && ||'.split(' ');
    const { expression } = fc.letrec((tie) => ({
      expression: fc.oneof(
        { maxDepth: 4 },
        fc.constantFrom(...atoms, "'a'", 'defined A', 'defined(B)'),
        fc.tuple(tie('expression'), fc.constantFrom(...operators), tie('expression')).map((parts) => parts.join(' ')),
        fc
          .tuple(fc.constantFrom('-', '~', '!', '+'), tie('expression'))
          .map(([sign, operand]) => `${sign}(${operand})`),
        fc
          .tuple(tie('expression'), fc.constantFrom('<<', '>>'), fc.nat(63))
          .map(([a, shift, by]) => `((${a}) ${shift} ${by})`),
        fc.tuple(tie('expression'), tie('expression'), tie('expression')).map(([a, b, c]) => `(${a} ? ${b} : ${c})`),
      ),
    }));
    const program = expression.map(
      (value) =>
        `#define A -3\n#if (${value}) < 0\nnegative\n#elif (${value}) % 3\nuneven\n#elif ${value}\nsome\n#else\nzero\n#endif`,
    );
    compare(needTool(context, 'clang-22', 'clang'), fc.sample(program, { seed: 2, numRuns: 3000 }), 2000);
  });
});
