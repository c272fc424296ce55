/**
 * Whether a whole block reaches a statement for every input. A trace shows that only for the inputs it sampled:
 * `if (i < n)` is uniform whenever `n` is a multiple of the block size.
 */
import type { Expression, FunctionDeclaration, Span, TypeNode } from '../../source/syntax';
import { variesByThread } from '../../targets/metal-inputs';
import type { Step } from '../../trace/sites';
import { contains, nameOf, nodesOf, type NodeOf, type Outline } from '../outline';
import type { Subject } from '../subject';
import { stepsOf } from '../trails';

export const UNIFORM = 0;
const UNKNOWN = 1;
export const DIVERGENT = 2;
type Spread = number;
type Decider = NodeOf<'if' | 'loop' | 'switch'>;

const PURE = /^(?:min|max|abs|clamp|u?(?:int|short|long)|unsigned.*|bool|size_t)$/;

const isScalar = (type: TypeNode) =>
  type.kind === 'pointerType' || /^(?:u?int\d+_t|float|double)$/.test(nameOf(type)) || PURE.test(nameOf(type));

export function spreadOf({ outline }: Subject, step: Step): Spread {
  if (!step.converged) return DIVERGENT;
  const places = [...stepsOf({ step }).filter(({ kind }) => kind === 'call'), step];
  return Math.max(
    ...places.map(({ at }) => {
      const owner = outline.functionAt(at);
      if (!owner) return UNKNOWN;
      // The author already holds a condition to be uniform if a barrier depends on it.
      const barriers = nodesOf(owner.body, 'call').filter(({ callee }) => isBlockBarrier(callee));
      const vouched = new Set(barriers.flatMap((barrier) => deciding(owner, barrier.at)));
      const open = deciding(owner, at).filter((one) => !vouched.has(one));
      const variables = open.length ? variablesOf(outline, owner, vouched) : new Map<string, Spread>();
      return Math.max(UNIFORM, ...open.map(({ test }) => spreadIn(test, variables)));
    }),
  );
}

export function isBlockBarrier(callee: Expression): boolean {
  return /^(?:__syncthreads|threadgroup_barrier)$/.test(nameOf(callee));
}

/** The branches and loops that decide whether a thread reaches `at`: those around it, and those that jump past it. */
function deciding({ body }: FunctionDeclaration, at: Span): Decider[] {
  const encloses = (outer: { at: Span }) => contains(outer.at, at) && outer.at.start < at.start;
  const loops = nodesOf(body, 'loop', 'switch');
  const reach = loops.find(encloses)?.at.end ?? at.start;
  const leaves = (branch: NodeOf<'if'>) =>
    (branch.at.start < reach && nodesOf(branch, 'return').length > 0) ||
    nodesOf(branch, 'break', 'continue').some((jump) => {
      const loop = loops.findLast((one) => contains(one.at, jump.at) && (one.kind === 'loop' || jump.kind === 'break'));
      return loop && encloses(loop) && contains(loop.at, branch.at);
    });
  return nodesOf(body, 'if', 'loop', 'switch').filter((one) => encloses(one) || (one.kind === 'if' && leaves(one)));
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
function variablesOf(outline: Outline, owner: FunctionDeclaration, vouched: ReadonlySet<Decider>): Map<string, Spread> {
  const { kernel, parameters, body } = owner;
  const variables = new Map<string, Spread>([['threadIdx', DIVERGENT]]);
  for (const { name = '', attributes } of parameters) {
    variables.set(name, !kernel ? UNKNOWN : attributes.some((one) => variesByThread(one.name)) ? DIVERGENT : UNIFORM);
  }
  for (const lambda of nodesOf(body, 'lambda'))
    for (const { name = '' } of lambda.function.parameters) variables.set(name, UNKNOWN);
  for (const name of changedUnseen(outline, owner))
    variables.set(name, Math.max(UNKNOWN, variables.get(name) ?? UNIFORM));
  const assignments = sourcesOf(outline, owner, vouched);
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

/** The variables that may get a value other than by an initialiser or an assignment that names them. */
function changedUnseen(outline: Outline, { body }: FunctionDeclaration): string[] {
  const rootOf = (place: Expression | undefined): string[] =>
    place?.kind === 'name'
      ? [nameOf(place)]
      : place?.kind === 'member' || place?.kind === 'index'
        ? rootOf(place.object)
        : [];
  const lends = (type: TypeNode | undefined) => type?.kind === 'referenceType' && !type.to.const;
  const locals = nodesOf(body, 'variable');
  const bare = new Set(locals.filter(({ value, args }) => !value && !args).map(({ name }) => name));
  return [
    ...locals.flatMap(({ name, bindings = [], type, value }) => [
      ...bindings,
      // A class has constructors and initialisers of its own.
      ...(isScalar(outline.underlying(type)) || (value && value.kind !== 'braces') ? [] : [name]),
      ...(lends(type) ? rootOf(value) : []),
    ]),
    ...nodesOf(body, 'asm').flatMap(({ outputs }) => outputs.flatMap(({ value }) => rootOf(value))),
    ...nodesOf(body, 'unary').flatMap(({ operator, operand }) => (operator === '&' ? rootOf(operand) : [])),
    ...nodesOf(body, 'call').flatMap(({ callee, args }) => {
      const known = [
        ...outline.functions.filter((one) => nameOf(one) === nameOf(callee)),
        ...locals.flatMap(({ name, value }) =>
          name === nameOf(callee) && value?.kind === 'lambda' ? [value.function] : [],
        ),
      ];
      const given = args.flatMap((argument, at) =>
        rootOf(argument).filter(
          (name) => bare.has(name) || known.some(({ parameters }) => lends(parameters[at]?.type)),
        ),
      );
      return [...given, ...(callee.kind === 'member' ? rootOf(callee.object) : [])];
    }),
  ];
}

/** What each variable's value follows from: what it is given, and the conditions that decide whether it is given that. */
function sourcesOf(outline: Outline, { body }: FunctionDeclaration, vouched: ReadonlySet<Decider>) {
  const loops = nodesOf(body, 'loop');
  const open = nodesOf(body, 'if', 'loop', 'switch').filter((one) => !vouched.has(one));
  const written = (target: Expression, ...values: Expression[]) => {
    const name = nameOf(nodesOf(target, 'name')[0]);
    const declared = outline.variable(name, target.at)?.at;
    // A variable of the branch's or loop's own is the same for all the threads that can see it.
    const governs = ({ at }: Decider) => contains(at, target.at) && !(declared && contains(at, declared));
    const around = open.filter((one) => {
      const jumps = one.kind === 'if' && nodesOf(one, 'break', 'continue').length > 0;
      const loop = jumps ? loops.findLast(({ at }) => contains(at, one.at)) : undefined;
      return governs(one) || (loop && governs(loop));
    });
    return [...values, ...around.map(({ test }) => test)].map((value) => ({ name, value }));
  };
  return nodesOf(body, 'variable', 'assign', 'update').flatMap((node) => {
    if (node.kind === 'assign') return written(node.left, node.right);
    if (node.kind === 'update') return written(node.operand);
    return [node.value ?? [], node.args ?? []].flat().map((value) => ({ name: node.name, value }));
  });
}
