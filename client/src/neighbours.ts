/** Which languages have no other extension that gives them an outline and definitions. */

/** Matched by name alone, since forks and other galleries publish these under other publishers. */
const SERVERS: [extension: RegExp, languages: string[]][] = [
  [/\.metal-analyzer$/i, ['metal']],
  [/\.(?:cpptools|vscode-clangd|ccls)$/i, ['c', 'cpp', 'cuda-cpp', 'objective-cpp']],
];

export function unservedLanguages(installed: readonly string[]): string[] {
  return SERVERS.flatMap(([extension, languages]) => (installed.some((id) => extension.test(id)) ? [] : languages));
}
