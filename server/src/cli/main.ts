import { Command, CommanderError } from 'commander';
import manifest from '../../../package.json';
import { addCompileCommand } from './compile';
import { addDoctorCommand } from './doctor';
import { addLintCommand } from './lint';
import { addLspCommand } from './lsp';
import { plain } from './pretty';
import { EXIT } from './reports';
import { addRunCommand } from './run';
import { addTrustCommand } from './trust';

// Set before the commands are added, which inherit it: commander's own code for a wrong call, 1, means findings here.
const program = new Command('wavelint').description(manifest.description).version(manifest.version).exitOverride();
for (const add of [addLintCommand, addCompileCommand, addRunCommand, addDoctorCommand, addTrustCommand, addLspCommand])
  add(program);

function fail(error: unknown): void {
  if (error instanceof CommanderError) {
    process.exitCode = error.exitCode ? EXIT.failed : EXIT.clean;
    return;
  }
  console.error(
    process.env.WAVELINT_DEBUG ? error : plain(`wavelint: ${error instanceof Error ? error.message : String(error)}`),
  );
  process.exitCode = EXIT.failed;
}

// `wavelint lint . | head` closes the pipe early, which changes nothing about the result.
process.stdout.on('error', (error: NodeJS.ErrnoException) => error.code === 'EPIPE' || fail(error));
program.parseAsync().catch(fail);
