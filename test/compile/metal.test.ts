/** No Apple compiler runs here: its messages are real ones from public logs, printed by a stand-in xcrun. */
import { readFileSync } from 'node:fs';
import { delimiter, join } from 'node:path';
import { afterEach, expect, test, vi } from 'vitest';
import { compileAtRunTime } from '../../server/src/bench/metal-compile';
import type { MetalRuntime } from '../../server/src/compile/backend';
import { parseDiagnostics } from '../../server/src/compile/diagnostics';
import { describeKernel } from '../../server/src/compile/kernels';
import { CACHE, metalStandIn } from '../run/stand-ins';
import { briefly, compileIn, projectOf, script } from './project';

afterEach(() => vi.unstubAllEnvs());

const IN_MODULE = (file: string) => `In module 'monolithic_metal' imported from <built-in>:1:
/System/Library/include/metal/metal_simdgroup_matrix:93:3: error: static_assert failed due to requirement 'is_valid'
${file}:3:34: note: in instantiation of template class 'metal::simdgroup_matrix<char, 8>' requested here`;

const KERNEL =
  '#include "tile.h"\nkernel void k(device float* out [[buffer(0)]]) {\n  out[0] = 1;                    simdgroup_matrix<char, 8> m;\n}';

test("Apple's messages", () => {
  const log = `/a b/ggml-metal-embed.metal:479:28: warning: unused variable 'ksigns64' [-Wunused-const-variable]
GGML_TABLE_BEGIN(uint64_t, ksigns64, 128)
                           ^
1 warning generated.
/x/ggml-metal.metal:6:10: error: '../ggml-common.h' file not found, did you mean 'ggml-common.h'?
Error Domain=MTLLibraryErrorDomain Code=3 "program_source:4:10: fatal error: 'ggml-common.h' file not found
${IN_MODULE('program_source')}`;
  expect(parseDiagnostics(log)).toMatchObject([
    { severity: 'warning', at: { file: '/a b/ggml-metal-embed.metal', line: 479, column: 28 } },
    { severity: 'error', at: { line: 6 } },
    { severity: 'error', message: "'ggml-common.h' file not found", at: { file: 'program_source', line: 4 } },
    { at: { line: 93 }, notes: [{ at: { file: 'program_source', line: 3, column: 34 } }] },
  ]);
});

test('Windows paths', () => {
  const log = 'C:\\Program Files (x86)\\k.cu(12): error: bad\r\nC:\\a\\k.hip:3:4: warning: f(1): error: odd\r\n';
  expect(parseDiagnostics(log).map(({ at }) => at)).toEqual([
    { file: 'C:\\Program Files (x86)\\k.cu', line: 12 },
    { file: 'C:\\a\\k.hip', line: 3, column: 4 },
  ]);
});

function macWith(metal: string): string {
  const xcrun = script(
    `if (args[0] === 'clang') { console.log('Apple clang version 17.0.0'); process.exit(0); }\n${metal}`,
  );
  const root = projectOf({ 'bin/xcrun': xcrun, 'k.metal': KERNEL, 'tile.h': '#pragma once\nconstant int TILE = 8;' });
  vi.stubEnv('PATH', join(root, 'bin') + delimiter + process.env.PATH);
  return root;
}

test("xcrun metal: an error in Metal's own header lands on the user's line", async () => {
  const root =
    macWith(`if (args.includes('--version')) { console.log('Apple metal version 32023.404'); process.exit(0); }
    fs.writeFileSync(__dirname + '/args', args.join(' '));
    console.error(${JSON.stringify(IN_MODULE('main.metal'))}); process.exit(1);`);
  const { added, summary } = await compileIn(root, 'k.metal', { target: 'metal2.4' });
  expect(added).toMatchObject([
    { path: join(root, 'k.metal'), line: 3, column: 34, endColumn: 50, related: [{ line: 93 }] },
  ]);
  expect(summary).toMatchObject({ compiled: false, compiler: 'metal 32023.404' });
  expect(readFileSync(join(root, 'bin/args'), 'utf8')).toMatch(
    /^-sdk macosx metal -x metal -std=macos-metal2\.4 .* -c main\.metal/,
  );
});

test.each([
  ['xcrun: error: unable to find utility "metal", not a developer tool or in PATH', 'install Xcode'],
  [
    "error: cannot execute tool 'metal' due to missing Metal Toolchain; use: xcodebuild -downloadComponent MetalToolchain",
    '-downloadComponent',
  ],
])('the run-time compiler takes over after: %s', async (refusal, advice) => {
  const root = macWith(`console.error(${JSON.stringify(refusal)}); process.exit(72);`);
  const metalRuntime = vi.fn<MetalRuntime>(async () => ({
    compiled: true,
    log: `Compilation succeeded with:\n\n${join(root, 'tile.h')}:2:14: warning: unused variable 'TILE'`,
    resources: [{ symbol: 'k', sharedBytes: 2048, maxThreads: 896 }],
  }));
  const { added, summary } = await compileIn(root, 'k.metal', { defines: ['N=2'] }, { metalRuntime });
  const [source, , kernels] = metalRuntime.mock.calls[0]!;
  expect(source).toContain(
    `#define N 2\n#line 1 "${root}/k.metal"\n#line 1 "${root}/tile.h"\n\nconstant int TILE = 8;\n#line 1 "${root}/k.metal"\n\nkernel`,
  );
  expect(kernels).toEqual(['k']);
  expect(briefly(added)).toEqual(['tile.h:2 warning compiler']);
  expect(describeKernel(summary.kernels[0]!)).toBe('2 KB threadgroup memory · up to 896 threads');
  expect(summary.notes.join()).toContain(advice);
});

test('with only the Command Line Tools, the runner compiles', async (context) => {
  const { env } = await metalStandIn(context);
  for (const [name, value] of Object.entries({ ...env, WAVELINT_CACHE_DIR: CACHE })) vi.stubEnv(name, value);
  const root = projectOf({ 'k.metal': KERNEL, 'tile.h': '' });
  const compile = (header: string) =>
    compileIn(root, 'k.metal', {}, { metalRuntime: compileAtRunTime, buffers: { 'tile.h': header } });
  expect(briefly((await compile('\n#error unsaved')).added)).toEqual(['tile.h:2 error compiler']);
  expect((await compile('')).summary).toMatchObject({ compiled: true, compiler: "Metal's run-time compiler" });
});
