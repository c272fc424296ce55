import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { shippedFile } from '../../server/src/shipped';
import { UnitBuilder } from '../../server/src/source/builder';
import { dialectOfName, isSourceName } from '../../server/src/source/dialect';
import { LimitError } from '../../server/src/source/limits';
import { walk } from '../../server/src/source/walk';
import { filesBelow } from '../../server/src/workspace/folders';
import { unitOf } from '../support/units';
import { print, printed, unparsedIn } from './print';

const SHIPPED = ['kernels', 'examples']
  .flatMap((folder) => filesBelow(shippedFile(folder), isSourceName))
  .map((path) => ({ text: readFileSync(path, 'utf8'), dialect: dialectOfName(path) }));

describe('a half-typed statement costs only its neighbourhood', () => {
  test.for([
    'load(a, ',
    'x = y +* ',
    'if (i < ',
    'float t[',
    'tile.',
    'for (int k = 0; k',
    'asm volatile("s_wait',
    'f<',
    ') ]',
    '@',
  ])('%s', (typed) => {
    const source = `void k() {\n  first();\n  for (;;) {\n    ${typed}\n    int next = 1;\n    inner();\n  }\n  last();\n}\nvoid other() { g(); }`;
    const [kernel, other] = unitOf(source).declarations;
    expect(print(kernel.body)).toMatch(/^{first\(\); .*unparsedStatement.*; last\(\)}$/);
    // A statement of the loop must not turn up outside it.
    expect(kernel.body.body.map(print)).not.toContain('inner()');
    expect(print(other)).toBe('fn other(): void {g()}');
  });
});

describe('a half-typed declaration leaves the next one whole', () => {
  test.for([
    '__global__ void a() {\n  if (x) {\n    f();\n}',
    '__global__ void a() {\n  f();',
    '__global__ void a(float* p, ',
    '__global__ void a(float* p {\n  f();\n}',
    '__global__ void a',
    '__glob',
    'template <int N',
    'constexpr int n =',
    'struct A {\n  int x;',
    'struct A {\n  int x;\n}',
    'REGISTER_ALL(a)',
    '}',
  ])('%j', (typed) => {
    for (const next of ['template <int N>\n__global__ void b() {\n  g();\n}', '__global__ void b() {\n  g();\n}'])
      expect(printed(`int before;\n${typed}\n\n${next}\nint after;`)).toMatch(
        /^var before: int; (?:.*; )?(?:template<N: int> )?__global__ KERNEL b\(\): void {g\(\)}; var after: int$/,
      );
  });

  test('a function that lacks a brace is known, and none of its body is trusted', () =>
    expect(printed('namespace n {\n  void a() {\n    if (x) {\n      f();\n  }\n  void b() {}\n}\nint c;')).toBe(
      'namespace n {fn a(): void {unparsedStatement}; fn b(): void {}}; var c: int',
    ));

  test('so it is with one that has a brace too many', () =>
    expect(printed('void a() {\n  copy();\n    f();\n  }\n  wait();\n}\nint c;')).toBe(
      'fn a(): void {unparsedStatement}; var c: int',
    ));

  test('a broken member leaves the others', () =>
    expect(printed('struct A {\n  int x;\n  int y = ;\n  void f() { g(); }\n};')).toMatch(
      /^struct A {var x: int; .*unparsedDeclaration.*; fn f\(\): void {g\(\)}}$/,
    ));
});

test('valid code is not cut, however it is indented', () =>
  expect(printed('void f() {\n  if (a) {\n}\nstruct S {\n};\nstatic int b;\n}')).toBe(
    'fn f(): void {if [] a {}; struct S {}; static var b: int}',
  ));

test('every shipped kernel parses whole', () => {
  expect(SHIPPED.length).toBeGreaterThan(10);
  for (const { text, dialect } of SHIPPED) expect(unparsedIn(unitOf(text, dialect).declarations)).toEqual([]);
});

/** Builds the unit, parses every body and locates every node. */
function exercise(text: string, dialect: string, builder: UnitBuilder): void {
  let unit;
  try {
    unit = unitOf(text, dialect, { builder, headers: { 'a.h': '#define A(x) x B\n{ A(' } });
  } catch (error) {
    if (error instanceof LimitError) return;
    throw error;
  }
  walk(unit.declarations, ({ at }) => {
    const { path, line, column, endLine, endColumn } = unit.locate(at);
    const ordered = line >= 1 && column >= 1 && (endLine > line || endColumn >= column);
    if (!ordered || endLine > unit.files.get(path).lineStarts.length) throw new Error(`bad location ${line}:${column}`);
    unit.spelling(at);
  });
}

describe('no crash and no hang', () => {
  const dialects = fc.constantFrom('cuda', 'hip', 'metal');

  test('on soup of tokens', () => {
    const words =
      String.raw`#define #if #ifdef #elif #else #endif #undef #include #pragma "a.h" defined __has_include A B F( x T 1 0x
      __VA_ARGS__ __VA_OPT__( # ## ... ( ) ( ) { } { } [ ] [[ < > <<< >>> , ; ; : :: ? = * & . -> ~ " ' R"( /* */ // \ é 😀
      template typename struct enum namespace using operator auto int const if else for do case asm return requires sizeof
      decltype new kernel device __global__ __attribute__(( _Pragma( typedef extern`.split(/\s+/);
    const soup = fc.array(fc.tuple(fc.constantFrom(...words), fc.constantFrom(' ', ' ', ' ', '', '\n')), {
      maxLength: 60,
      size: 'max',
    });
    const builder = new UnitBuilder();
    const property = fc.property(soup, dialects, fc.boolean(), (tokens, dialect, inBody) => {
      const text = tokens.flat().join('');
      exercise(inBody ? `void f() {\n${text.replace(/[{}]/g, '')}\n}` : text, dialect, builder);
    });
    fc.assert(property, { seed: 3, numRuns: Number(process.env.FUZZ_RUNS ?? 1500) });
  });

  test('on shipped kernels with pieces cut out and pasted in', () => {
    const builder = new UnitBuilder();
    const cut = fc.tuple(fc.nat(), fc.nat(12), fc.nat(), fc.nat(12));
    const property = fc.property(
      fc.constantFrom(...SHIPPED),
      fc.array(cut, { maxLength: 5 }),
      ({ text, dialect }, cuts) => {
        for (const [at, length, from, pasted] of cuts) {
          const [start, source] = [at % text.length, from % text.length];
          text = text.slice(0, start) + text.slice(source, source + pasted) + text.slice(start + length);
        }
        exercise(text, dialect, builder);
      },
    );
    fc.assert(property, { seed: 4, numRuns: Number(process.env.FUZZ_RUNS ?? 1500) / 5 });
  });
});
