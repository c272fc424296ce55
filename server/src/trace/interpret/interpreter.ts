/** Joins the parts of the interpreter, which call each other through the machine. */
import type { Program } from '../../program/program';
import type { Scope } from '../../program/scopes';
import type { Evaluator } from '../../program/semantics';
import { integerConstant, keyOf, type Type, UNKNOWN_TYPE } from '../../program/types';
import type { Expression, Span, Statement } from '../../source/syntax';
import { textOf } from '../../source/unit';
import { Block } from '../values/masks';
import { Mark } from '../values/taint';
import type { Callee, Operand, Value } from '../values/values';
import { evaluate } from './expressions';
import { invoke } from './frames';
import { Machine, Stop } from './machine';
import type { ConstantValue } from './names';
import { coerce, convertsTo, read } from './objects';
import { Sample } from './sample';
import { execute } from './statements';

export class Interpreter extends Machine {
  evaluate(expression: Expression): Operand {
    return evaluate(this, expression);
  }

  execute(statement: Statement): void {
    execute(this, statement);
  }

  invoke(callee: Callee, args: readonly Operand[], at: Span): Operand {
    return invoke(this, callee, args, at);
  }

  read(operand: Operand, at: Span): Value {
    return read(this, operand, at);
  }

  coerce(operand: Operand, type: Type, at: Span): Value {
    return coerce(this, operand, type, at);
  }
}

const CONSTANT_STEPS = 20_000;
const MAX_NESTING = 60;
export const ONE_THREAD = new Block([1, 1, 1], 32);
const NO_SAMPLE = new Sample();

/** Evaluates constant expressions with the interpreter, on one thread and with no inputs. */
export function constantEvaluator(program: Program): Evaluator {
  const idle: Interpreter[] = [];
  let nesting = 0;

  function run<Result>(scope: Scope, action: (m: Machine) => Result): Result | undefined {
    if (nesting > MAX_NESTING) return undefined;
    const m = idle.pop() ?? new Interpreter(program, ONE_THREAD, 'constant', NO_SAMPLE, 0, () => false);
    m.restart(CONSTANT_STEPS);
    m.scope = scope;
    nesting++;
    try {
      const result = action(m);
      idle.push(m);
      return result;
    } catch (error) {
      if (error instanceof Stop) return undefined;
      throw error;
    } finally {
      nesting--;
    }
  }

  return {
    constant(expression, scope): ConstantValue {
      const value = run(scope, (m) => {
        const found = m.value(expression);
        const returns = convertsTo(m, found.type);
        return returns?.kind === 'int' ? m.coerce(found, returns, expression.at) : found;
      });
      if (
        value?.kind === 'int' &&
        typeof value.num !== 'object' &&
        !(value.taint.marks & ~Mark.TEMPLATE & ~Mark.CHANGING)
      ) {
        return {
          ...integerConstant(value.num, value.type),
          value: value.taint.marks & Mark.TEMPLATE ? value : undefined,
        };
      }
      const known = value?.kind === 'callable' || value?.kind === 'aggregate' || value?.type.kind === 'float';
      const type = value?.type ?? UNKNOWN_TYPE;
      return {
        kind: 'constant',
        name: describe(value) ?? textOf(expression.at),
        type,
        known,
        value: known ? value : undefined,
      };
    },
    typeOf: (expression, scope) => run(scope, (m) => m.evaluate(expression).type) ?? UNKNOWN_TYPE,
  };
}

/** Equal for equal values, whatever name they were passed under. */
function describe(value: Value | undefined): string | undefined {
  if (value?.kind === 'callable') {
    const [first] = value.overloads;
    const args = value.explicit.length ? `<${keyOf(value.explicit)}>` : '';
    return first && textOf(first.declaration.nameAt) + args;
  }
  if (value?.kind !== 'aggregate') return undefined;
  return `{${[...value.cells.values()].map((cell) => (cell.kind === 'int' && typeof cell.num !== 'object' ? cell.num : '?')).join(', ')}}`;
}
