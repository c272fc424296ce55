import { join } from 'node:path';
import type { Command } from 'commander';

export function addLspCommand(program: Command): void {
  program
    .command('lsp')
    .description('start the language server')
    .requiredOption('--stdio', 'speak the protocol on standard input and output')
    .option('--clientProcessId <id>', 'exit when this process does')
    // The server is a bundle of its own, so that the other commands do not load it.
    .action(() => void require(join(__dirname, 'server.js')));
}
