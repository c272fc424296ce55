import * as vscode from 'vscode';

interface Manifest {
  contributes: { configuration: { properties: Record<string, unknown> } };
}

/** Only the settings that the user has set. They outrank wavelint.json, which a mere default must not do. */
export function chosenSettings(extension: vscode.ExtensionContext, uri: string | undefined): Record<string, unknown> {
  const configuration = vscode.workspace.getConfiguration(undefined, uri ? vscode.Uri.parse(uri) : undefined);
  const chosen: Record<string, unknown> = {};
  for (const key of Object.keys((extension.extension.packageJSON as Manifest).contributes.configuration.properties)) {
    const { globalValue, workspaceValue, workspaceFolderValue } = configuration.inspect(key) ?? {};
    if ((workspaceFolderValue ?? workspaceValue ?? globalValue) === undefined) continue;
    const [, group = '', name] = key.split('.');
    const value = configuration.get(key);
    chosen[group] = name ? Object.assign(chosen[group] ?? {}, { [name]: value }) : value;
  }
  return chosen;
}
