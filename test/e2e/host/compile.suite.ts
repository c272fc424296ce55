import assert from 'node:assert/strict';
import * as vscode from 'vscode';
import { after, checkoutFile, execute, lensesOf, openFile, until } from './editing';

const compiled = ({ uri }) =>
  vscode.languages.getDiagnostics(uri).filter(({ source }) => source === 'wavelint compile');
const viewOf = (language) =>
  until(language, () => vscode.window.visibleTextEditors.find(({ document }) => document.languageId === language));

async function replace(document, text, by) {
  const end = after(document, text);
  const edit = new vscode.WorkspaceEdit();
  edit.replace(document.uri, new vscode.Range(end.translate(0, -text.length), end), by);
  await vscode.workspace.applyEdit(edit);
}

describe('compiling', () => {
  let tools;
  before(async () => {
    ({ tools } = await execute('wavelint.doctor'));
    assert.match(vscode.window.activeTextEditor.document.getText(), /^CUDA .*[^]*\nHIP [^]*\nGPU /);
  });
  afterEach(() => execute('workbench.action.closeAllEditors'));

  function need(test, name) {
    if (tools.find((tool) => tool.name === name).found) return;
    assert.notEqual(process.env.CI, 'true', `the ${name} compiler is missing`);
    test.skip();
  }

  it("the lens compiles, the assembly's fault becomes a diagnostic, and the view follows the fix", async function () {
    need(this, 'HIP');
    const document = await openFile(
      'compile/parts.hip',
      checkoutFile('test/compile/fixtures/tie-on-components.bad.hip'),
    );
    const { command } = (await lensesOf(document)).find((lens) => lens.command.title === 'Compile');
    await execute(command.command, ...command.arguments);
    const [fault] = await until('the fault', () => compiled(document));
    assert.match(fault.message, /v_mov_b32.* while `ds_read_b64/);

    const resources = await until('the resources', async () =>
      (await lensesOf(document)).find((lens) => /VGPRs/.test(lens.command.title)),
    );
    await execute(resources.command.command, ...resources.command.arguments);
    const view = await viewOf('wavelint-amdgpu');
    const early = /ds_read_b64[^]*v_mov_b32[^]*s_waitcnt/;
    assert.match(view.document.getText(), early);

    await replace(document, '"+v"(x), "+v"(y));', '"+v"(p)); x = p.x, y = p.y;');
    await until('the stale mark', async () =>
      (await lensesOf(view.document)).some((lens) => /has changed/.test(lens.command.title)),
    );
    await execute('wavelint.compile', document.uri);
    await until('the new assembly', () => !early.test(view.document.getText()));
    assert.deepEqual(compiled(document), []);
    await document.save();
  });

  it("nvcc's error stands on the unsaved line, and PTX opens once it is mended", async function () {
    need(this, 'CUDA');
    const document = await openFile('compile/a b.cu', '__global__ void fill(float* p) {\n  p[threadIdx.x] = 1;\n}\n');
    await lensesOf(document);
    await replace(document, '= 1', '= one');
    await execute('wavelint.compile');
    const [error] = await until('the error', () => compiled(document));
    assert.equal(document.getText(error.range), 'one');

    await replace(document, '= one', '= 2');
    await execute('wavelint.showAssembly');
    const ptx = await until('the PTX', () =>
      vscode.workspace.textDocuments.find(({ languageId }) => languageId === 'wavelint-ptx'),
    );
    assert.match(ptx.getText(), /\.entry _Z4fillPf[^]*st\.global/);
    await document.save();
  });
});
