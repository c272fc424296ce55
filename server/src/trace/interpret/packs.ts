import { expandPack } from '../../program/packs';
import type { Expression } from '../../source/syntax';
import type { Operand } from '../values/values';
import type { Machine } from './machine';

/** Evaluates a pattern once for each element of the packs that it names. */
export function evaluatePack(m: Machine, pattern: Expression): Operand[] {
  const { scope } = m;
  const operands = expandPack(m.program.resolver.lookup, pattern, scope).map((each) => {
    m.scope = each;
    return m.evaluate(pattern);
  });
  m.scope = scope;
  return operands;
}

export function evaluateAll(m: Machine, expressions: readonly Expression[]): Operand[] {
  const operands: Operand[] = [];
  for (const expression of expressions) {
    if (expression.kind === 'pack') operands.push(...evaluatePack(m, expression.pattern));
    else operands.push(m.evaluate(expression));
  }
  return operands;
}
