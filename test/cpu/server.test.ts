/** Running on the CPU over the protocol. */
import { readFileSync } from 'node:fs';
import { expect, test, vi } from 'vitest';
import { CancellationTokenSource } from 'vscode-languageserver/node';
import { RUN } from '../../server/src/protocol/run';
import { shippedFile } from '../../server/src/shipped';
import { startServer } from '../support/lsp';
import { cpuBench } from './bench';

async function editing(context, trusted = true) {
  const { folder, path } = cpuBench(context, 'hip');
  const server = await startServer({ root: folder, trusted, extension: true });
  context.onTestFinished(() => server.stop());
  const uri = await server.open(path('k.hip'), readFileSync(shippedFile('examples/early-use.hip'), 'utf8'));
  const lens = async (command) => {
    await server.analysed(uri, 'any');
    const all = await server.request('textDocument/codeLens', { textDocument: { uri } });
    return all.find((one) => one.command.command === command)?.command;
  };
  const request = { ...(await lens('wavelint.runOnCpu')).arguments[0], onCpu: true };
  const found = () => server.diagnostics(uri).filter(({ source }) => source === 'wavelint run');
  return { server, uri, request, lens, found };
}

test('a run underlines what only it can see, and a run after the fix clears that', async (context) => {
  const { server, uri, request, lens, found } = await editing(context);
  server.edit(uri, '"ds_read_b32 %0, %1"', '"ds_read_b32 %0, %1\\n s_waitcnt lgkmcnt(0)"');
  server.edit(uri, 'tile[t] = in[blockIdx.x', 'tile[t] = in[1 + blockIdx.x');
  await server.request(RUN, request);
  expect((await lens('wavelint.showRun')).title).toMatch(/^✗ .*CPU/);
  await vi.waitUntil(() => found().length > 0);
  expect(found().map(({ code, range }) => [code, range.start.line + 1])).toEqual([['out-of-bounds', 14]]);
  server.edit(uri, '1 + blockIdx.x', 'blockIdx.x');
  await server.request(RUN, request);
  expect((await lens('wavelint.showRun')).title).toMatch(/^✓ passed.*CPU/);
  await vi.waitUntil(() => found().length === 0);
});

test('Cancel ends a kernel that never would, and the next run works', async (context) => {
  const { server, uri, request } = await editing(context);
  const spin = 'for (unsigned n = 0; ((volatile float*)in)[n % 7] < 99; n++) {}';
  server.edit(uri, '__syncthreads();', spin);
  const source = new CancellationTokenSource();
  server.connection.onProgress({}, 'run', ({ message }) => /on the CPU: 0 of/.test(message) && source.cancel());
  const running = server.connection.sendRequest(RUN, { ...request, workDoneToken: 'run' }, source.token);
  await expect(running).rejects.toThrow(/cancel/i);
  server.edit(uri, spin, '__syncthreads();');
  expect(await server.request(RUN, request)).toMatchObject({ kind: 'report' });
});

test('an untrusted workspace runs nothing', async (context) => {
  const { server, request } = await editing(context, false);
  await expect(server.request(RUN, request)).rejects.toThrow(/trust/i);
});
