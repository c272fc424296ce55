import { expect, test } from 'vitest';
import { definitionsAt } from '../../server/src/features/definitions';
import { symbolsOf } from '../../server/src/features/symbols';
import { unitOf } from '../support/units';

const HEADER = `#define SIDE 8
namespace steel {
enum class Mode { fast, exact };
template <typename T> struct Loader {
  int step;
  Loader(int step) : step(step) {}
  void next();
};
struct Other { void next() {} };
int twice(int);
int twice(int x) { return 2 * x; }
typedef struct { int rows; } Shape;
}`;

const SOURCE = `#include "a.h"
using namespace steel;
constant int step = 1;
struct Counter {
  void tick() { count += step; }
  int count;
};
template <typename T, int N>
kernel void k(device T* out, constant Shape& shape) {
  int i = twice(N) + step;
  for (int i = 0; i < SIDE; i++) { out[i] = 0; }
  { int hidden = 0; }
  Loader<T> loader(i /* outer */);
  loader.next();
  out[0] = loader.step + shape.rows + hidden + Mode::exact;
  Other::next();
}`;

const unit = unitOf(SOURCE, 'metal', { headers: { 'a.h': HEADER } });

test.each([
  ['#include "a|.h"', ['a.h:1']],
  ['< SI|DE', ['a.h:1']],
  ['tw|ice(N)', ['a.h:11']],
  ['twice(|N)', ['8']],
  ['Loa|der<T>', ['a.h:4']],
  ['Sha|pe&', ['a.h:12']],
  ['+ st|ep;', ['3']],
  ['cou|nt +=', ['6']],
  ['out[|i]', ['11']],
  ['loader(|i', ['10']],
  ['ou|t[0]', ['9']],
  ['loader.ne|xt', ['a.h:7', 'a.h:9']],
  ['loader.st|ep', ['a.h:5']],
  ['shape.ro|ws', ['a.h:12']],
  ['Mode::ex|act', ['a.h:3']],
  ['Other::ne|xt', ['a.h:9']],
  ['+ hid|den', []],
  ['/* ou|ter', []],
])('%s leads to %j', (marked, places) => {
  const before = SOURCE.slice(0, SOURCE.indexOf(marked.replace('|', '')) + marked.indexOf('|')).split('\n');
  const found = definitionsAt(unit, { line: before.length, column: before.at(-1).length + 1 });
  expect(found.map(({ path, line }) => (path === unit.path ? `${line}` : `a.h:${line}`))).toEqual(places);
});

test("the outline nests the file's own declarations, and leaves out its headers'", () => {
  const names = (symbols) => symbols.map(({ name, kind, children }) => [`${kind} ${name}`, ...names(children)]);
  expect(names(symbolsOf(unit))).toEqual([
    ['variable step'],
    ['record Counter', ['method tick'], ['field count']],
    ['function k'],
  ]);
  const [namespace] = symbolsOf(unitOf(HEADER, 'metal'));
  expect(namespace.children.map(({ name }) => name)).toEqual(['Mode', 'Loader', 'Other', 'twice', 'twice', 'Shape']);
  expect(namespace.whole.endLine).toBeGreaterThanOrEqual(12);
});
