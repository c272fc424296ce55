import assert from 'node:assert/strict';
import * as vscode from 'vscode';
import { after, checkoutFile, diagnosticsOf, execute, lensesOf, openFile, until, writeFile } from './editing';

const textOf = (hovers) => hovers.flatMap(({ contents }) => contents.map(({ value }) => value)).join('\n');
const hover = (document, text) =>
  until(`a hover at ${text}`, async () =>
    textOf(await execute('vscode.executeHoverProvider', document.uri, after(document, text))),
  );
const hints = (document) =>
  until('a hint', async () => {
    const all = document.validateRange(new vscode.Range(0, 0, document.lineCount, 0));
    return (await execute('vscode.executeInlayHintProvider', document.uri, all)).map(({ label }) => label);
  });

async function completes(document, text, wanted) {
  await until(`${wanted} to be offered`, async () => {
    const { items } = await execute('vscode.executeCompletionItemProvider', document.uri, after(document, text));
    return items.some(({ label }) => (label.label ?? label) === wanted);
  });
}

describe('findings', () => {
  it('runs from the installed package', () => {
    assert.ok(
      !vscode.extensions.getExtension('wavelint.wavelint').extensionPath.startsWith(process.env.WAVELINT_CHECKOUT),
    );
  });

  for (const [name, rule] of [
    ['loose-wait.cu', 'read-before-wait'],
    ['early-use.hip', 'asm-load-missing-wait'],
    ['missing-barrier.metal', 'shared-memory-race'],
  ]) {
    it(`finds the bug of ${name}, and its quick fix mends it`, async () => {
      const document = await openFile(name, checkoutFile(`examples/${name}`));
      const [diagnostic, ...others] = await diagnosticsOf(document);
      assert.deepEqual([diagnostic.code.value, others], [rule, []]);
      assert.ok(diagnostic.relatedInformation.length > 0);

      const actions = await execute('vscode.executeCodeActionProvider', document.uri, diagnostic.range, 'quickfix');
      assert.ok(actions.some(({ title }) => title === `Disable ${rule} for this line`));
      await vscode.workspace.applyEdit(actions[0].edit);
      await until('the finding to go', () => vscode.languages.getDiagnostics(document.uri).length === 0);
    });
  }

  it('lints a kernel in a Python string', async () => {
    const document = await openFile('inline.py', `source = r"""\n${checkoutFile('examples/loose-wait.cu')}"""\n`);
    const [{ range }] = await diagnosticsOf(document);
    assert.match(document.getText(range), /^ring\[/);
  });

  it('lints a kernel in a Swift string', async () => {
    const document = await openFile(
      'Inline.swift',
      `let source = """\n${checkoutFile('examples/missing-barrier.metal')}"""\n`,
    );
    const [{ range }] = await diagnosticsOf(document);
    assert.match(document.getText(range), /^tile\[/);
  });

  it('lints a buffer that was never saved', async () => {
    const content = checkoutFile('examples/missing-barrier.metal');
    await diagnosticsOf(await vscode.workspace.openTextDocument({ language: 'metal', content }));
  });

  it('follows a wavelint.json that appears on disk', async () => {
    const document = await openFile('configured/a.cu', checkoutFile('examples/loose-wait.cu'));
    await diagnosticsOf(document);

    const severity = () => vscode.languages.getDiagnostics(document.uri)[0]?.severity;
    await until('the new severity', async () => {
      // The editor takes a moment to start watching a new folder, so the first write may go unseen.
      await writeFile('configured/wavelint.json', '{ "rules": { "read-before-wait": "information" } }');
      await new Promise((resume) => setTimeout(resume, 1000));
      return severity() === vscode.DiagnosticSeverity.Information;
    });
  });
});

describe('the ledger in view', () => {
  const fixed = checkoutFile('examples/loose-wait.cu').replace('wait_group 2', 'wait_group 1');

  it('puts Run and Compile above a kernel', async () => {
    const lenses = await lensesOf(await openFile('lenses.cu', fixed));
    const first = lenses.filter(({ range }) => range.start.line === lenses[0].range.start.line);
    assert.deepEqual(
      first.map(({ command }) => command.command),
      ['wavelint.run', 'wavelint.runOnCpu', 'wavelint.compile'],
    );
  });

  it('gives a macro that makes forty kernels one lens', async () => {
    const names = Array.from({ length: 40 }, (_, index) => `ONE(k${index})`).join(' ');
    const source = `#define ONE(name) __global__ void name(int* p) { *p = 1; }\n#define ALL ${names}\nALL\n`;
    const lenses = await lensesOf(await openFile('forty.cu', source));
    assert.deepEqual(
      lenses.map(({ command }) => command.title),
      ['Run one of 40', 'Run on CPU', 'Compile'],
    );
  });

  it('says what a wait retires, and how much shared memory is used', async () => {
    const labels = await hints(await openFile('hints.cu', fixed));
    assert.equal(labels.length, 3);
    assert.ok(labels.includes('12 KB') && labels.includes('shared 12 KB of 227 KB'), labels.join());
    assert.match(labels.join('\n'), /^retires ring\[\d\]; 1 group in flight$/m);
  });

  it('draws the banks of a shared access, with the padding', async () => {
    const source = `__global__ void __launch_bounds__(32) k(float* p) {
      __shared__ float tile[32][32];
      tile[threadIdx.x][0] = p[threadIdx.x];
    }`;
    const text = await hover(await openFile('banks.cu', source), '      til');
    assert.match(text, /32-way bank conflict[^]*`\[32 \+ 1\]`[^]*data:image\/svg/);
  });

  it('explains and completes an instruction inside an asm string', async () => {
    const document = await openFile('asm.cu', fixed);
    assert.match(await hover(document, '"cp.async.wait_g'), /Retires every group but the newest N[^]*sm_80 and later/);
    await completes(document, '"cp.async.w', 'cp.async.wait_all');
  });
});

describe('Metal', () => {
  let document;
  before(async () => {
    await writeFile('metal/tiles.h', '#define SIDE 8\nstruct Tile { float cells[SIDE]; };\n');
    const source = `#include "tiles.h"
      kernel void product(device Tile* tiles [[buffer(0)]], uint i [[thread_position_in_grid]]) {
        constexpr auto shape = matmul2d_descriptor(64, 32, 64);
        tiles[i].cells[SIDE - 1] = 0;
      }`;
    document = await openFile('metal/product.metal', source);
    await lensesOf(document);
  });

  it('is a language, with an outline', async () => {
    assert.equal(document.languageId, 'metal');
    const symbols = await until('the outline', () => execute('vscode.executeDocumentSymbolProvider', document.uri));
    assert.deepEqual(
      symbols.map(({ name }) => name),
      ['product'],
    );
  });

  it('goes to definitions across includes', async () => {
    for (const [text, line] of [
      ['device Ti', 1],
      ['.cel', 1],
      ['[SI', 0],
      ['"til', 0],
    ]) {
      const [{ uri, range }] = await until(text, () =>
        execute('vscode.executeDefinitionProvider', document.uri, after(document, text)),
      );
      assert.deepEqual([uri.path.split('/').at(-1), range.start.line], ['tiles.h', line]);
    }
  });

  it('completes attributes, and names the seven parameters of a descriptor', async () => {
    await completes(document, '[[thread_', 'thread_index_in_simdgroup');
    const help = await execute('vscode.executeSignatureHelpProvider', document.uri, after(document, '(64, 32, '));
    assert.deepEqual([help.signatures[0].parameters.length, help.activeParameter], [7, 2]);
  });
});

describe('C++ files', () => {
  it('keep their language, and get no outline from us', async () => {
    const document = await openFile('kernel.cpp', checkoutFile('examples/loose-wait.cu'));
    await diagnosticsOf(document);
    assert.equal(document.languageId, 'cpp');
    assert.equal(await execute('vscode.executeDocumentSymbolProvider', document.uri), undefined);
  });
});
