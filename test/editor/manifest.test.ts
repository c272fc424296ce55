import { spawnSync } from 'node:child_process';
import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { unservedLanguages } from '../../client/src/neighbours';
import manifest from '../../package.json';
import { shippedFile } from '../../server/src/shipped';

test('the settings are those of the schema', () => {
  const args = [shippedFile('scripts/run-ts.mjs'), shippedFile('scripts/settings.ts'), '--check'];
  expect(spawnSync(process.execPath, args, { encoding: 'utf8' })).toMatchObject({ stderr: '', status: 0 });
});

test('every file that the manifest names exists, and is shipped', () => {
  const paths = JSON.stringify([manifest.icon, manifest.contributes]).match(
    /(?<="(?:\.\/)?)(?:client|grammars|schemas)\/[^"]+/g,
  );
  expect(paths.length).toBeGreaterThan(10);
  const missing = (path) =>
    !existsSync(shippedFile(path)) || !manifest.files.some((folder) => path.startsWith(`${folder}/`));
  expect(paths.filter(missing)).toEqual([]);
});

test.each([
  [[], ['metal', 'c', 'cpp', 'cuda-cpp', 'objective-cpp']],
  [['llvm-vs-code-extensions.vscode-clangd'], ['metal']],
  [['ms-vscode.cpptools', 'eugenebokhan.metal-analyzer'], []],
  [
    ['ms-vscode.cpptools-themes', 'eugenebokhan.metal-analyzer'],
    ['c', 'cpp', 'cuda-cpp', 'objective-cpp'],
  ],
])('beside %j, %j are left to us', (installed, languages) => expect(unservedLanguages(installed)).toEqual(languages));
