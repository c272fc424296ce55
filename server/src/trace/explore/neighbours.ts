/**
 * Code under `if (STAGES > 2)` is dead when the file only instantiates two stages. So that it is checked all the same,
 * the kernel is also run with the parameter that guards it raised by one.
 */
import { namesIn } from '../../program/mentions';
import type { Program } from '../../program/program';
import { flatten, integerConstant } from '../../program/types';
import type { Explored } from './kernel';
import type { Setup } from './setups';

export function neighbourOf(program: Program, setup: Setup, found: readonly Explored[]): Setup | undefined {
  const { declaration } = setup.instance;
  const dead = [...(found[0]?.deadArms ?? [])].filter((test) => found.every(({ deadArms }) => deadArms.has(test)));
  const args = flatten(setup.instance.args);
  const parameters = declaration.template?.parameters ?? [];
  const index = parameters.findIndex(({ name = '' }, at) => {
    const given = args[at];
    const counts = given?.kind === 'constant' && given.type.kind === 'int' && given.type.bits > 1 && !given.type.scope;
    return counts && dead.some((test) => namesIn(test).has(name));
  });
  const given = args[index];
  const overload = program.functions.get(declaration);
  if (given?.kind !== 'constant' || given.integer === undefined || !overload) return undefined;
  const raised = integerConstant(Number(given.integer) + 1, given.type);
  const instance = program.overloads.instantiate(overload, args.with(index, raised));
  const guessed = [`\`${parameters[index]?.name}\` = ${raised.name}`];
  return instance && { ...setup, instance, guessed, dynamicBytes: undefined };
}

/** Only what goes wrong with copies in flight is believed of an instantiation that nobody asked for. */
export function adoptWitnesses({ trace }: Explored, neighbour: Explored): void {
  if (neighbour.misfit) return;
  const ofCopies = neighbour.trace.witnesses.filter(
    ({ hazard }) => hazard.kind === 'conflict' && hazard.first.operation,
  );
  if (!trace.witnesses.some(({ hazard }) => hazard.kind === 'conflict')) trace.witnesses.push(...ofCopies);
}
