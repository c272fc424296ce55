/** Works the editor as a user does: through its palette, its keys and its mouse. */
import { join } from 'node:path';
import type { FrameLocator, Locator } from 'playwright-core';
import type { TestContext } from 'vitest';
import { findTool, need } from '../support/tools';
import { findBrowser, startCodeServer, type Options } from './code-server';

export function needWorkbench(context: TestContext): void {
  need(context, findTool('code-server') && findBrowser(), 'code-server or Chromium');
}

const TRIES = 6;
const A_TRY = { timeout: 10_000 };

/** While the editor lays itself out or a panel loads, a hover or the palette can be closed again as soon as it opens. */
async function persist<Result>(attempt: () => Promise<Result>): Promise<Result> {
  for (let tries = 1; ; tries++) {
    try {
      return await attempt();
    } catch (error) {
      if (tries === TRIES) throw error;
    }
  }
}

/** Opens the first of `options.files`. */
export async function openWorkbench(options: Options & { workspace?: string }) {
  const server = await startCodeServer(options);
  const { page, folder } = server;
  const [first] = Object.keys(options.files ?? {});
  await server.load(
    first ? { openFile: join(folder, first) } : {},
    options.workspace && join(folder, options.workspace),
  );
  await page.waitForSelector(first ? '.view-line' : '.statusbar');

  /** Types into the quick input, and takes the row that has this text. */
  async function pick(typed: string, row: string | RegExp): Promise<void> {
    await page.locator('.quick-input-widget input').fill(typed);
    await page.locator('.quick-input-list .monaco-list-row', { hasText: row }).first().click();
  }

  async function palette(typed: string, row: string): Promise<void> {
    const entry = page.locator('.quick-input-list .monaco-list-row', { hasText: row }).first();
    await persist(async () => {
      await page.keyboard.press('F1');
      await page.locator('.quick-input-widget input').fill(typed, A_TRY);
      await entry.waitFor(A_TRY).catch(async (error) => {
        await page.keyboard.press('Escape');
        throw error;
      });
    });
    await entry.click();
  }

  /** The middle of the first place where a visible line of code has this text. */
  async function pointAt(text: string): Promise<{ x: number; y: number }> {
    const found = await page.waitForFunction((wanted) => {
      for (const line of document.querySelectorAll('.editor-instance .view-line')) {
        let index = line.textContent.replaceAll('\u00a0', ' ').indexOf(wanted);
        if (index < 0) continue;
        index += wanted.length >> 1;
        const walker = document.createTreeWalker(line, NodeFilter.SHOW_TEXT);
        for (let node; (node = walker.nextNode() as Text | null); index -= node.length) {
          if (index >= node.length) continue;
          const range = document.createRange();
          range.setStart(node, index);
          range.setEnd(node, index + 1);
          const { x, y, width, height } = range.getBoundingClientRect();
          return { x: x + width / 2, y: y + height / 2 };
        }
      }
      return undefined;
    }, text);
    return (await found.jsonValue())!;
  }

  /** Lenses and hints move the text as they arrive, so it clicks again if the text has moved meanwhile. */
  async function clickOn(text: string): Promise<void> {
    for (let clicked, point; (point = await pointAt(text)).x !== clicked?.x || point.y !== clicked.y; clicked = point) {
      await page.mouse.click(point.x, point.y);
    }
  }

  return {
    ...server,
    pick,
    clickOn,
    /** Clicks a button until the quick input that it opens stays open, and takes a row. */
    async pickAfter(button: Locator, typed: string): Promise<void> {
      await persist(async () => {
        await button.click(A_TRY);
        await page.locator('.quick-input-widget input').fill(typed, A_TRY);
        await page.locator('.quick-input-list .monaco-list-row', { hasText: typed }).first().click(A_TRY);
      });
    },
    /** By its title in the palette, such as `Wavelint: Show Pipeline`. */
    command: (title: string) => palette(`>${title}`, title),
    async open(name: string): Promise<void> {
      await palette(join(folder, name), name.split('/').at(-1)!);
      await page.waitForSelector(`.editor-instance .monaco-editor[data-uri$="/${name}"] .view-line`);
    },
    async theme(kind: 'light' | 'dark'): Promise<void> {
      const wanted = `.monaco-workbench.${kind === 'dark' ? 'vs-dark' : 'vs'}`;
      if ((await page.locator(wanted).count()) > 0) return;
      await palette('>Toggle between Light/Dark Themes', 'Toggle between Light/Dark Themes');
      await page.waitForSelector(wanted);
    },
    lens: (title: string): Locator => page.locator('.codelens-decoration a', { hasText: title }).first(),
    status: (): Locator => page.locator('.statusbar-item[id$="wavelint.status"]'),
    async hover(text: string): Promise<Locator> {
      const hover = page.locator('.editor-instance .monaco-hover:visible');
      await persist(async () => {
        await page.keyboard.press('Escape');
        await clickOn(text);
        await page.keyboard.press('Control+K');
        await page.keyboard.press('Control+I');
        await hover.locator('.hover-row').first().waitFor(A_TRY);
      });
      return hover;
    },
    webview: (): FrameLocator => page.frameLocator('iframe.webview.ready:visible').frameLocator('#active-frame'),
  };
}
