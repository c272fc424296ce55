import type { ClientContext } from '../context';
import { insertMainloop, type Answers } from './insert-mainloop';
import { newKernel } from './new-kernel';

export function registerSnippets(context: ClientContext): void {
  context.command('wavelint.insertMainloop', (given?: Answers) => insertMainloop(context, given));
  context.command('wavelint.newKernel', (given?: { kernel?: string; file?: string }) => newKernel(context, given));
}
