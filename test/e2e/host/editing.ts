/** What the suites share. They run inside the extension host, so they use node:assert and Mocha's globals. */
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import * as vscode from 'vscode';

export function checkoutFile(path: string): string {
  return readFileSync(join(process.env.WAVELINT_CHECKOUT!, path), 'utf8');
}

export async function writeFile(name: string, text: string): Promise<vscode.Uri> {
  const uri = vscode.Uri.joinPath(vscode.workspace.workspaceFolders![0]!.uri, name);
  await vscode.workspace.fs.writeFile(uri, Buffer.from(text));
  return uri;
}

/** Writes a file into the workspace, and shows it. */
export async function openFile(name: string, text: string): Promise<vscode.TextDocument> {
  return (await vscode.window.showTextDocument(await writeFile(name, text))).document;
}

/** Asks until the answer is truthy, and for a list until it is not empty. */
export async function until<T>(what: string, ask: () => T | PromiseLike<T>): Promise<NonNullable<T>> {
  for (const deadline = Date.now() + 60_000; Date.now() < deadline;) {
    const answer = await ask();
    if (Array.isArray(answer) ? answer.length > 0 : answer) return answer!;
    await new Promise((resume) => setTimeout(resume, 50));
  }
  throw new Error(`Timed out waiting for ${what}`);
}

export function execute<T>(command: string, ...args: unknown[]): PromiseLike<T> {
  return vscode.commands.executeCommand<T>(command, ...args);
}

export function diagnosticsOf({ uri }: vscode.TextDocument): Promise<vscode.Diagnostic[]> {
  return until('a diagnostic', () => vscode.languages.getDiagnostics(uri));
}

export function lensesOf({ uri }: vscode.TextDocument): Promise<vscode.CodeLens[]> {
  return until('a lens', () => execute<vscode.CodeLens[]>('vscode.executeCodeLensProvider', uri));
}

/** The position just after the first occurrence of some text. */
export function after(document: vscode.TextDocument, text: string): vscode.Position {
  const index = document.getText().indexOf(text);
  if (index < 0) throw new Error(`The file has no "${text}"`);
  return document.positionAt(index + text.length);
}
