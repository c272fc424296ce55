import * as vscode from 'vscode';
import { TARGET_NAMES } from '../../server/src/protocol/editor';
import type { ClientContext } from './context';
import { DIALECT_NAMES } from './status-bar';

export function registerTargetPicker(context: ClientContext): void {
  context.command('wavelint.selectTarget', async () => {
    const uri = vscode.window.activeTextEditor?.document.uri;
    const current = uri && context.targetOf(uri);
    if (!uri || !current) throw new Error('Open a Metal, HIP or CUDA file first.');
    const names = await context.request<string[]>(TARGET_NAMES, { dialect: current.dialect });
    const items = [
      ...names.map((name) => ({ label: name, description: name === current.target ? 'current' : '', name })),
      { label: 'Default', description: 'from wavelint.json, compile_commands.json or the file', name: undefined },
    ];
    const picked = await vscode.window.showQuickPick(items, { title: `Target for ${DIALECT_NAMES[current.dialect]}` });
    if (!picked) return;

    const { Global, WorkspaceFolder } = vscode.ConfigurationTarget;
    const scope = vscode.workspace.getWorkspaceFolder(uri) ? WorkspaceFolder : Global;
    await vscode.workspace.getConfiguration('wavelint', uri).update(`targets.${current.dialect}`, picked.name, scope);
  });
}
