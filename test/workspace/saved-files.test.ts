import { readFileSync, symlinkSync } from 'node:fs';
import { extname } from 'node:path';
import { describe, expect, test } from 'vitest';
import { shippedFile } from '../../server/src/shipped';
import { isSourceName } from '../../server/src/source/dialect';
import { decode, encode } from '../../server/src/workspace/encoding';
import { filesBelow } from '../../server/src/workspace/folders';
import { Workspace } from '../../server/src/workspace/workspace';
import { folderOf, RACY } from '../support/folder';

const workspace = await Workspace.open();
const onEachLine = (text: string, before: string) => text.replace(/^(?=[ \t]*[^\s#/*])/gm, before);
const utf16 = (text: string) => Buffer.from(text, 'utf16le');

const SAVED: Record<string, (text: string) => string | Uint8Array> = {
  CRLF: (text) => text.replaceAll('\n', '\r\n'),
  'CR alone': (text) => text.replaceAll('\n', '\r'),
  'a BOM': (text) => `\uFEFF${text}`,
  'UTF-16': (text) => utf16(`\uFEFF${text.replaceAll('\n', '\r\n')}`),
  'big-endian UTF-16': (text) => utf16(`\uFEFF${text}`).swap16(),
  'UTF-16 with no BOM': utf16,
  'Latin-1 comments': (text) => Buffer.from(onEachLine(text, '/* größe ±µ */ '), 'latin1'),
  'non-ASCII text before the code': (text) => onEachLine(text, '/* 共有 😀 */ '),
  tabs: (text) => text.replace(/^ +/gm, (indent) => '\t'.repeat(indent.length / 2)),
  'no indentation': (text) => text.replace(/^ +/gm, ''),
  'no-break spaces': (text) => text.replace(/^ +/gm, (indent) => '\u00a0'.repeat(indent.length)),
  'line continuations': (text) => text.replace(/^( +[^/\n]*;)\n(?= +\w)/gm, '$1 \\ \r\n'),
  'no last line end': (text) => text.trimEnd(),
};

function findingsAt(path: string) {
  const { findings, skipped, kernels } = workspace.analyse(path).report;
  return {
    skipped,
    kernels: kernels.map(({ name, checked }) => [name, checked]),
    findings: findings.map(({ rule, line, related }) => [rule, line, related.map((one) => one.line)]),
  };
}

describe.for(filesBelow(shippedFile('examples'), isSourceName))(
  '%s gives the same findings on the same lines',
  (example) => {
    const text = readFileSync(example, 'utf8').replaceAll('\r\n', '\n');
    const expected = findingsAt(example);
    const name = `k${extname(example)}`;

    test.for(Object.keys(SAVED))('with %s', (form) => {
      expect(expected.findings).not.toEqual([]);
      expect(findingsAt(folderOf({ [name]: SAVED[form](text) }).path(name))).toEqual(expected);
    });

    test('under an awkward name, and through a link', () => {
      const awkward = `my "kernels" [1]/it's #2 é${extname(example).toUpperCase()}`;
      const { path } = folderOf({ [awkward]: text });
      symlinkSync(path(awkward), path(name));
      expect([findingsAt(path(awkward)), findingsAt(path(name))]).toEqual([expected, expected]);
    });
  },
);

test('columns count UTF-16 units, from after a BOM', () => {
  const { path } = folderOf({ 'k.cu': `\uFEFF/*😀*/${RACY.replaceAll('\n', '')}` });
  const [finding] = workspace.analyse(path('k.cu')).report.findings;
  expect(finding.column).toBe(`/*😀*/${RACY.replaceAll('\n', '')}`.lastIndexOf('tile[') + 1);
});

test('every form is written back as the bytes that were read', () => {
  const mixed = Buffer.concat([Buffer.from('\uFEFF// é '), Buffer.from([0xe9, 0x81, 0x0a])]);
  for (const bytes of [mixed, ...Object.values(SAVED).map((save) => Buffer.from(save(RACY)))]) {
    const { text, encoding } = decode(bytes);
    expect(text).toMatch(/^[/_]/);
    expect(encode(text, encoding).equals(bytes)).toBe(true);
  }
});
