import { execFileSync } from 'node:child_process';
import { copyFileSync, mkdtempSync, readFileSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { shippedFile } from '../../server/src/shipped';
import { needTool } from '../support/tools';

const SCRIPT = `
local function wait(look) assert(vim.wait(50000, look, 20), 'timed out') end
local function ask(method, params) return vim.lsp.buf_request_sync(0, method, params, 50000)[1].result end
local seen = {}

vim.cmd.edit('loose-wait.cu')
wait(function() return #vim.diagnostic.get(0) > 0 and #vim.lsp.inlay_hint.get({ bufnr = 0 }) > 0 end)
local diagnostic = vim.diagnostic.get(0)[1]
seen.rule = diagnostic.code
seen.hints = vim.tbl_map(function(hint) return hint.inlay_hint.label end, vim.lsp.inlay_hint.get({ bufnr = 0 }))
vim.api.nvim_win_set_cursor(0, { diagnostic.lnum + 1, diagnostic.col })
seen.lens = ask('textDocument/codeLens', { textDocument = vim.lsp.util.make_text_document_params() })[1].command.command
seen.commands = vim.lsp.get_clients()[1].server_capabilities.executeCommandProvider.commands
vim.lsp.buf.code_action({ apply = true, filter = function(action) return action.isPreferred end })
wait(function() return #vim.diagnostic.get(0) == 0 end)
seen.hover = ask('textDocument/hover', vim.lsp.util.make_position_params(0, 'utf-16')).contents.value
seen.text = table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, false), '\\n')

vim.cmd('hide edit missing-barrier.metal')
wait(function() return #vim.diagnostic.get(0) > 0 end)
seen.metal = vim.diagnostic.get(0)[1].code
io.stdout:write(vim.json.encode(seen))
`;

test('Neovim, set up as the docs say, shows findings, hints, hovers and lenses, and applies a fix', (context) => {
  const nvim = needTool(context, 'nvim');
  const home = mkdtempSync(join(tmpdir(), 'wavelint-nvim-'));
  onTestFinished(() => rmSync(home, { recursive: true }));
  writeFileSync(
    join(home, 'init.lua'),
    /```lua\n([^]*?)```/.exec(readFileSync(shippedFile('docs/editor.md'), 'utf8'))[1],
  );
  writeFileSync(join(home, 'script.lua'), SCRIPT);
  symlinkSync(join(process.env.WAVELINT_DIST ?? shippedFile('dist'), 'cli.js'), join(home, 'wavelint'));
  for (const name of ['loose-wait.cu', 'missing-barrier.metal'])
    copyFileSync(shippedFile(`examples/${name}`), join(home, name));

  const env = { PATH: home + delimiter + process.env.PATH, HOME: home };
  const seen = JSON.parse(
    execFileSync(nvim, ['--headless', '-n', '-u', 'init.lua', '-l', 'script.lua'], {
      cwd: home,
      env,
      encoding: 'utf8',
    }),
  );
  expect(seen).toMatchObject({ rule: 'read-before-wait', metal: 'shared-memory-race', lens: 'wavelint.run' });
  expect(seen.hints).toContain('shared 12 KB of 227 KB');
  expect(seen.hover).toContain('bank  lanes');
  expect(seen.commands).toContain('wavelint.run');
  expect(seen.text).toContain('wait_group 1');
});
