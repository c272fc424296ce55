import type { AsmStatement } from '../../source/syntax';
import type { Machine } from '../interpret/machine';
import { runAmdAsm } from './amd';
import { AsmOperands } from './operands';
import { runPtx } from './ptx';

export function runAsm(m: Machine, statement: AsmStatement): void {
  if (!m.onDevice) return;
  const operands = new AsmOperands(m, statement);
  if (m.target.dialect === 'hip') runAmdAsm(m, operands);
  else runPtx(m, operands);
  operands.finish();
}
