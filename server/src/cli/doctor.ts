import { Option, type Command } from 'commander';
import { doctor } from '../compile/doctor';
import { addSourceOptions, openWorkspace, type SourceOptions } from './options';
import { plain } from './pretty';
import { addTrustOption, allowedSettings, type TrustOptions } from './trust';

export function addDoctorCommand(program: Command): void {
  const command = program
    .command('doctor')
    .description('list the compilers and GPUs found, and how to get what is missing');
  addTrustOption(addSourceOptions(command))
    .addOption(new Option('--format <format>', 'how to print').choices(['pretty', 'json']).default('pretty'))
    .action(async (options: SourceOptions & TrustOptions & { format: string }) => {
      // The settings that a kernel in the current folder would have.
      const { settings, problems } = (await openWorkspace([], options)).read('kernel.hip');
      for (const { message, location } of problems) {
        console.error(plain(`wavelint: ${location ? `${location.path}:${location.line}: ` : ''}${message}`));
      }
      const { compile } = allowedSettings({ ...settings, command: undefined }, '.', false, options);
      const { text, ...report } = await doctor(compile, settings.targets.hip?.name);
      console.log(options.format === 'json' ? JSON.stringify({ version: 1, ...report }, null, 2) : plain(text));
    });
}
