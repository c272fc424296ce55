/**
 * Whether a whole block reaches a statement for every input. A trace shows that only for the inputs it sampled:
 * `if (i < n)` is uniform whenever `n` is a multiple of the block size.
 */
import type { Expression, FunctionDeclaration } from '../../source/syntax';
import { variesByThread } from '../../targets/metal-inputs';
import type { Step } from '../../trace/sites';
import { contains, nameOf, nodesOf, type NodeOf } from '../outline';
import type { Subject } from '../subject';
import { stepsOf } from '../trails';

export const UNIFORM = 0;
const UNKNOWN = 1;
export const DIVERGENT = 2;
type Spread = number;

const PURE = /^(?:min|max|abs|clamp|u?(?:int|short|long)|unsigned.*|bool|size_t)$/;

export function spreadOf({ outline }: Subject, step: Step): Spread {
  if (!step.converged) return DIVERGENT;
  const places = [...stepsOf({ step }).filter(({ kind }) => kind === 'call'), step];
  return Math.max(
    ...places.map(({ at }) => {
      const owner = outline.functionAt(at);
      if (!owner) return UNKNOWN;
      const variables = variablesOf(owner);
      const loops = nodesOf(owner.body, 'loop').filter((loop) => contains(loop.at, at) && loop.at.start < at.start);
      const leaves = (branch: NodeOf<'if'>) =>
        (branch.at.start < (loops[0]?.at.end ?? at.start) && nodesOf(branch, 'return').length > 0) ||
        nodesOf(branch, 'break', 'continue').some((jump) => {
          const loop = nodesOf(owner.body, 'loop').findLast((one) => contains(one.at, jump.at));
          return loop && loops.includes(loop) && contains(loop.at, branch.at);
        });
      const deciding = nodesOf(owner.body, 'if', 'loop', 'switch').filter(
        (one) => (contains(one.at, at) && one.at.start < at.start) || (one.kind === 'if' && leaves(one)),
      );
      return Math.max(UNIFORM, ...deciding.map(({ test }) => spreadIn(test, variables)));
    }),
  );
}

function spreadIn(expression: Expression | undefined, variables: ReadonlyMap<string, Spread>): Spread {
  const spreads = nodesOf(expression, 'name', 'call').map((node) =>
    node.kind === 'name'
      ? (variables.get(nameOf(node)) ?? UNIFORM)
      : PURE.test(nameOf(node.callee))
        ? UNIFORM
        : UNKNOWN,
  );
  return Math.max(UNIFORM, ...spreads);
}

/** The widest spread of any value that each variable is ever given. */
function variablesOf({ kernel, parameters, body }: FunctionDeclaration): Map<string, Spread> {
  const variables = new Map<string, Spread>([['threadIdx', DIVERGENT]]);
  for (const { name = '', attributes } of parameters) {
    variables.set(name, !kernel ? UNKNOWN : attributes.some((one) => variesByThread(one.name)) ? DIVERGENT : UNIFORM);
  }
  for (const lambda of nodesOf(body, 'lambda'))
    for (const { name = '' } of lambda.function.parameters) variables.set(name, UNKNOWN);
  const assignments = nodesOf(body, 'variable', 'assign').flatMap((node) => {
    if (node.kind === 'assign') return [{ name: nameOf(nodesOf(node.left, 'name')[0]), value: node.right }];
    return [node.value ?? [], node.args ?? []].flat().map((value) => ({ name: node.name, value }));
  });
  for (let changed = true; changed;) {
    changed = false;
    for (const { name, value } of assignments) {
      const spread = spreadIn(value, variables);
      if (spread <= (variables.get(name) ?? UNIFORM)) continue;
      variables.set(name, spread);
      changed = true;
    }
  }
  return variables;
}
