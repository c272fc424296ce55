import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { needTool } from '../support/tools';
import { ROOT } from './code-server';
import { needWorkbench, openWorkbench } from './workbench';

test(
  'the assembly view is highlighted, and its selection is linked both ways',
  { timeout: 300_000 },
  async (context) => {
    needWorkbench(context);
    const settings = { 'wavelint.target': 'gfx942', 'wavelint.compile.hip': needTool(context, 'clang-22') };
    const files = { 'parts.hip': readFileSync(join(ROOT, 'test/compile/fixtures/tie-on-components.bad.hip'), 'utf8') };
    const workbench = await openWorkbench({ files, settings, size: { width: 1600, height: 900 } });
    onTestFinished(() => workbench.close());
    const { page } = workbench;
    const side = (suffix) => page.locator(`.editor-instance .monaco-editor[data-uri*="${suffix}"]`).first();

    /** The text of the lines that carry a whole-line decoration. */
    const marked = (editor) =>
      expect.poll(
        () =>
          editor.evaluate((root) => {
            const tops = [...root.querySelectorAll('.view-overlays [class*="TextEditorDecorationType"]')].map(
              (mark) => mark.parentElement.style.top,
            );
            const lines = [...root.querySelectorAll('.view-line')].filter((line) => tops.includes(line.style.top));
            return lines.map((line) => line.textContent.replaceAll('\u00a0', ' ').trim()).join('\n');
          }),
        { timeout: 30_000 },
      );

    await workbench.lens('Compile').click();
    await page.locator('.notification-list-item', { hasText: 'Compiled 1 kernel' }).waitFor();
    await workbench.lens('VGPRs').click();
    const [source, view] = [side('/parts.hip'), side('.amdgpu')];
    const colours = () =>
      view
        .locator('.view-line', { hasText: 'ds_read_b64' })
        .locator('span span')
        .evaluateAll((spans) => new Set(spans.map((span) => span.className)).size);
    await expect.poll(colours, { timeout: 30_000 }).toBeGreaterThan(2);

    await workbench.clickOn('float2 p =');
    await marked(view).toContain('ds_read_b64');
    await marked(view).not.toContain('global_store');
    await workbench.clickOn('ds_read_b64 v[');
    await marked(source).toMatch(/^(?=[^]*asm volatile\("ds_read_b64)(?=[^]*float2 p =)/);
    await marked(view).toBe('');
  },
);
