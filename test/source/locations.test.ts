import { describe, expect, test } from 'vitest';
import { UnitBuilder } from '../../server/src/source/builder';
import { SourceFile } from '../../server/src/source/file';
import { textOf } from '../../server/src/source/unit';
import { walk } from '../../server/src/source/walk';
import { sourcesOf, targetNamed, unitOf } from '../support/units';

function spansOf(unit, text: string) {
  const spans = [];
  walk(unit.declarations, (node) => {
    if (textOf(node.at) === text) spans.push(node.at);
  });
  return spans;
}

function textAt(unit, location): string | undefined {
  if (!location) return undefined;
  const { lineStarts, text } = unit.files.get(location.path);
  const [start, end] = [
    lineStarts[location.line - 1] + location.column,
    lineStarts[location.endLine - 1] + location.endColumn,
  ];
  return text.slice(start - 1, end - 1);
}

describe('where a span stands, and where it was typed', () => {
  const MACROS = `#define N 4
#define WAIT(n) wait(n, \\
   x + 1);
#define SWAP(a, b) b - a
#define JOIN(a, b) a##b
#define TWICE(s) s s
`;
  test.for([
    ['f(a  /* é😀 */ + b);', 'a + b', 'a  /* é😀 */ + b', 'a  /* é😀 */ + b'],
    ['f(lo\\\nad + 1);', 'load + 1', 'lo\\\nad + 1', 'lo\\\nad + 1'],
    ['f(t[N] + 1);', 't[4] + 1', 't[N] + 1', 't[N] + 1'],
    ['f(t[N]);', '4', 'N', '4'],
    ['f(N + 1);', '4 + 1', 'N + 1', 'N + 1'],
    ['WAIT(k * 2)', 'x + 1', 'WAIT(k * 2)', 'x + 1'],
    ['WAIT(k * 2)', 'k * 2', 'k * 2', 'k * 2'],
    ['WAIT(k)', 'wait(k, x + 1);', 'WAIT(k)', 'wait(n, \\\n   x + 1);'],
    ['TWICE(WAIT(k))', 'x + 1', 'WAIT(k)', 'x + 1'],
    ['f(SWAP(p, q));', 'q - p', 'SWAP(p, q)', 'SWAP(p, q)'],
    ['f(2 * SWAP(p, q));', '2 * q', '2 * SWAP(p, q', undefined],
    ['f(JOIN(p, q));', 'pq', 'JOIN(p, q)', 'JOIN(p, q)'],
  ])('%j: %s', ([statement, expanded, stands, typed]) => {
    for (const newline of ['\n', '\r\n']) {
      const unit = unitOf(`${MACROS}void k() {\n\t${statement}\n}`.replaceAll('\n', newline));
      const [span] = spansOf(unit, expanded);
      expect(textAt(unit, unit.locate(span))).toBe(stands.replaceAll('\n', newline));
      expect(textAt(unit, unit.spelling(span))).toBe(typed?.replaceAll('\n', newline));
    }
  });
});

test('a class may be spread over files', () => {
  const source = 'struct group {\n#include "members.h"\n  int last;\n};';
  const unit = unitOf(source, 'cuda', { headers: { 'members.h': '\n\nvoid sync() { bar(); }' } });
  const [group] = unit.declarations;
  expect(group.members.map(({ nameAt }) => unit.locate(nameAt))).toMatchObject([
    { path: '/members.h', line: 3, column: 6 },
    { path: '/kernel.cu', line: 3, column: 7 },
  ]);
  expect(textAt(unit, unit.locate(group.at))).toBe(source);
  expect(unit.pathOf(group.members[0].body.at)).toBe('/members.h');
});

test('the comment above a declaration ends at a blank line, and is above the use of a macro', () => {
  const unit = unitOf(
    '#define K(n) void n() {}\n// far\n\n/* a\n b */\n  // c\ntemplate <int> void f();\n// d\nK(g)\nint x; // e\nint y;',
  );
  expect(unit.declarations.map(({ at }) => unit.commentAbove(at)?.text)).toEqual([
    '/* a\n b */\n  // c',
    '// d',
    undefined,
    undefined,
  ]);
  expect(unit.commentAbove(unit.declarations[0].at).location).toMatchObject({
    line: 4,
    column: 1,
    endLine: 6,
    endColumn: 7,
  });
});

test('includes, macros and what is missing are listed', () => {
  const source = '#include "a.h"\n#include "gone.h"\n#include "cuda_runtime.h"\n#include <other.h>';
  const unit = unitOf(source, 'cuda', { headers: { 'a.h': '\n#define N 4' } });
  expect(unit.includes()).toMatchObject([
    { name: 'a.h', path: '/a.h', location: { line: 1, column: 10, endColumn: 15 } },
  ]);
  expect(unit.macro('N')).toMatchObject({ text: 'N 4', location: { path: '/a.h', line: 2, column: 9 } });
  expect(unit.missingIncludes).toEqual(['gone.h']);
});

describe('across edits', () => {
  function editor(headers = {}) {
    const [builder, sources] = [new UnitBuilder(), sourcesOf(headers)];
    return (text: string, path = '/k.cu') =>
      builder.build(new SourceFile(path, text), { target: targetNamed('cuda'), sources });
  }

  test('a declaration whose text is unchanged is the same object, in its new place', () => {
    const edit = editor();
    const before = edit('namespace a { void f() { g(); } }\nnamespace b { int x; int y; }');
    const after = edit('\n// new\nnamespace a { void f() { /* why */ g(); } }\nnamespace b { int x; int z; }');
    expect(after.declarations[0]).toBe(before.declarations[0]);
    expect(after.declarations[1]).not.toBe(before.declarations[1]);
    expect(after.declarations[1].members[0]).toBe(before.declarations[1].members[0]);
    expect([before, after].map((unit) => unit.locate(before.declarations[0].members[0].nameAt).line)).toEqual([1, 3]);
  });

  test('a declaration that moves to another namespace is another object', () => {
    const edit = editor();
    const [before, after] = ['a', 'b'].map((name) => edit(`namespace ${name} { int x; }`).declarations[0].members[0]);
    expect(after).not.toBe(before);
  });

  test('two identical texts locate apart', () => {
    const unit = editor()('namespace a { int x; }\nnamespace a { int x; }');
    expect(unit.declarations.map(({ members }) => unit.locate(members[0].at).line)).toEqual([1, 2]);
  });

  test('a header is shared between files, unless a macro that it reads differs', () => {
    const edit = editor({ 'a.h': 'int a[N];\nint b;' });
    const [one, two, three] = ['N 1', 'N 1\n#define OTHER', 'N 2'].map((macro, at) =>
      edit(`#define ${macro}\n#include "a.h"`, `/${at}.cu`),
    );
    expect(two.declarations[0]).toBe(one.declarations[0]);
    expect(textOf(three.declarations[0].at)).toBe('int a[2];');
    expect(three.declarations[1]).toBe(one.declarations[1]);
  });

  test("a cached header's use of the includer's macro is spelled where that macro is now", () => {
    const edit = editor({ 'a.h': 'int a[N];' });
    edit('#define N 4\n#include "a.h"');
    const unit = edit('\n\n#define N 4\n#include "a.h"');
    expect(unit.spelling(spansOf(unit, '4')[0])).toMatchObject({ path: '/k.cu', line: 3, column: 11 });
  });

  test('old versions of a function are kept for undo, but not for ever', () => {
    const edit = editor();
    const version = (n: number) => edit(`void f() { ${'g();'.repeat(1000)} h(${n}); }`).declarations[0];
    const first = version(0);
    version(1);
    expect(version(0)).toBe(first);
    for (let n = 1; n < 100; n++) version(n);
    expect(version(0)).not.toBe(first);
  });
});
