import type { Module } from '../ir/ir';
import type { Target } from '../targets/architectures';
import { LlvmModule } from './llvm/module';
import { PtxModule } from './ptx/module';

/** `text` is what the target's compiler gave, with one character a byte. */
export function readModule(text: string, target: Target): Module {
  return target.dialect === 'cuda' ? new PtxModule(text) : new LlvmModule(text, target);
}
