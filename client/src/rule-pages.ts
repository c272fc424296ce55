/** The server links a finding to its rule's Markdown file. Here the link opens that page rendered. */
import * as vscode from 'vscode';
import type { ClientContext } from './context';

const COMMAND = 'wavelint.showRule';

export function linkToPreview(diagnostic: vscode.Diagnostic): vscode.Diagnostic {
  if (typeof diagnostic.code === 'object') {
    const { value } = diagnostic.code;
    const target = vscode.Uri.from({ scheme: 'command', path: COMMAND, query: JSON.stringify([value]) });
    diagnostic.code = { value, target };
  }
  return diagnostic;
}

export function registerRulePages(context: ClientContext): void {
  context.command(COMMAND, (rule: unknown) => {
    const page = typeof rule === 'string' && /^[\w-]+$/.test(rule) ? `docs/rules/${rule}.md` : 'docs/rules.md';
    const uri = vscode.Uri.joinPath(context.extension.extensionUri, page);
    return vscode.commands.executeCommand('markdown.showPreviewToSide', uri);
  });
}
