import fc from 'fast-check';
import { expect, test } from 'vitest';
import { changeOf, shifted } from '../../server/src/features/shift';
import { SourceFile } from '../../server/src/source/file';

const locate = (text, start, end) => new SourceFile('a', text).locateInText(start, end);

function edit(text, start, end, inserted) {
  const { line, column, endLine, endColumn } = locate(text, start, end);
  const change = changeOf({ line, column }, { line: endLine, column: endColumn }, inserted);
  return [text.slice(0, start) + inserted + text.slice(end), change];
}

test('a location follows its text through edits before, inside and after it', () => {
  const filler = fc.string({ unit: fc.constantFrom('a', ' ', '\n'), maxLength: 6 });
  const edits = fc.array(fc.tuple(fc.nat(), fc.nat(3), filler), { maxLength: 5 });
  const property = fc.property(filler, filler, filler, edits, (before, inside, after, steps) => {
    let text = `${before}<${inside}>${after}`;
    const marked = () => locate(text, text.indexOf('<'), text.indexOf('>') + 1);
    const original = marked();
    const changes = [];
    for (const [place, length, inserted] of steps) {
      const start = place % (text.length + 1);
      const end = Math.min(start + length, text.length);
      if (/[<>]/.test(text.slice(start, end))) continue;
      const [next, change] = edit(text, start, end, inserted);
      text = next;
      changes.push(change);
    }
    expect(shifted(original, changes)).toEqual(marked());
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('a location whose text is deleted is gone', () => {
  const text = 'a\nwait();\nb';
  for (const [start, end] of [
    [2, 9],
    [0, 4],
    [5, 11],
  ]) {
    expect(shifted(locate(text, 2, 9), [edit(text, start, end, '')[1]])).toBeUndefined();
  }
});
