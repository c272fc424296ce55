/** Declarations inside functions, and the storage of variables outside them. */
import { decay, hasAuto } from '../../program/overloads';
import { asExpression, innermost } from '../../program/resolver';
import { isTypeNode } from '../../program/semantics';
import { declare, lastId, Scope, type Variable } from '../../program/scopes';
import { arrayOf, extentOf, sizeOf, type Type, UNKNOWN_TYPE } from '../../program/types';
import type { Declaration, Expression, Name, Span, VariableDeclaration } from '../../source/syntax';
import { namesIn } from '../../program/mentions';
import { CLEAN } from '../values/taint';
import { type Operand, type Place, place, type Value } from '../values/values';
import { numOf } from './conversions';
import { buffer, inputValue } from './inputs';
import { type Machine, Stop } from './machine';
import { childOf, load, store } from './memory';
import { construct, defaultConstruct, initialise, materialise, part, pin, referTo, temporary } from './objects';
import { evaluateAll } from './packs';
import { use } from './pending';

const MAX_NESTING = 250;
const DYNAMIC = '<dynamic shared memory>';

export function declareLocal(m: Machine, declaration: Declaration): void {
  if (declaration.kind === 'staticAssert') return staticAssert(m, declaration);
  if (declaration.kind !== 'variable') return declareType(m, declaration);
  const { scope } = m;
  if (declaration.type.kind === 'inlineType' && declaration.type.declaration.kind === 'enum')
    declare(scope, declaration.type.declaration);
  const constant = declaration.specifiers.includes('constexpr');
  let made = constant ? (scope.memo.get(declaration) as Place | undefined) : undefined;
  if (!made) {
    made = isShared(declaration) ? sharedPlace(m, declaration, scope) : makeVariable(m, declaration);
    if (constant && isFixed(made)) scope.memo.set(declaration, made);
  }
  if (declaration.bindings) bindParts(m, made, declaration.bindings);
  else if (declaration.name) scope.bind(declaration.name, made);
  else if (made.type.kind === 'record')
    bindParts(
      m,
      made,
      made.type.layout().fields.map(({ name }) => name),
    );
}

/** A local type is declared once for each instantiation, however often its statement runs. */
function declareType(m: Machine, declaration: Declaration): void {
  const { scope } = m;
  const known = 'name' in declaration && typeof declaration.name === 'string' ? declaration.name : undefined;
  const cached = known && (declaration.kind === 'alias' || declaration.kind === 'record');
  const entity = cached ? (scope.memo.get(declaration) as Variable | undefined) : undefined;
  if (cached && entity) return scope.bind(known, entity);
  declare(scope, declaration);
  if (cached) scope.memo.set(declaration, scope.names?.get(known));
}

function staticAssert(m: Machine, assertion: { test: Expression }): void {
  const { test } = assertion;
  let holds = m.scope.memo.get(assertion) as boolean | undefined;
  if (holds === undefined)
    m.scope.memo.set(assertion, (holds = m.program.resolver.evaluator.constant(test, m.scope).integer !== 0));
  m.rejected ||= !holds && !m.maybe && test.kind !== 'integer';
  notePowersOfTwo(m, test);
}

/** `N & (N - 1)`, `popcount(N)`, `is_pow2(N)`, `64 % N`, and `N == 64`: an assertion that pins `N`. */
export function notePowersOfTwo(m: Machine, test: Expression): void {
  if (test.kind === 'unary') return notePowersOfTwo(m, test.operand);
  const pins = test.kind === 'call' || (test.kind === 'binary' && test.operator === '&');
  if (pins) for (const name of namesIn(test)) m.powersOfTwo.add(name);
  if (test.kind !== 'binary') return;
  const [number, other] = test.left.kind === 'integer' ? [test.left, test.right] : [test.right, test.left];
  const power = number.kind === 'integer' && Number.isInteger(Math.log2(Number(number.value)));
  if (power && other.kind === 'name' && (test.operator === '==' || (test.operator === '%' && number === test.left))) {
    for (const name of namesIn(other)) m.powersOfTwo.add(name);
  }
  notePowersOfTwo(m, test.left);
  notePowersOfTwo(m, test.right);
}

function isShared({ specifiers, type }: VariableDeclaration): boolean {
  return (
    specifiers.includes('__shared__') ||
    (innermost(type).space === 'threadgroup' && innermost(type).kind !== 'pointerType')
  );
}

/** A shared variable is one object for each instantiation of its function, and all dynamic ones are the same. */
function sharedPlace(m: Machine, declaration: VariableDeclaration, scope: Scope): Place {
  const type = m.program.resolver.type(declaration.type, scope);
  const dynamic = declaration.specifiers.includes('extern');
  let key = dynamic ? DYNAMIC : (scope.memo.get(declaration) as object | undefined);
  if (!key) scope.memo.set(declaration, (key = {}));
  let known = m.statics.get(key);
  if (!known) {
    const storage = m.newShared(declaration.name, type, dynamic ? m.dynamicBytes : sizeOf(type), declaration.nameAt);
    storage.dynamic = dynamic;
    m.statics.set(key, (known = place(type, storage, 0)));
  }
  return place(type, known.storage, 0, CLEAN, innermost(declaration.type).volatile);
}

function makeVariable(m: Machine, declaration: VariableDeclaration): Place {
  const { type: node, name, at } = declaration;
  const args = declaration.args && evaluateAll(m, declaration.args);
  const source = declaration.value ? m.evaluate(declaration.value) : args?.length === 1 ? args[0] : undefined;
  const stated = hasAuto(node) ? undefined : m.program.resolver.type(node, m.scope);
  if (node.kind === 'referenceType' || stated?.kind === 'reference') {
    if (source) return stated?.kind === 'reference' ? referTo(m, source, stated.to, at) : materialise(m, source, at);
  }
  let type = stated ?? (source ? deduced(m, source, at) : UNKNOWN_TYPE);
  if (type.kind === 'array' && type.length === undefined && source?.kind === 'braces')
    type = arrayOf(type.of, source.items.length);
  // Under a name that is not in view, a value of a known type is still that value.
  if (type.kind === 'opaque' && source && source.kind !== 'braces' && !args) type = decay(source.type);
  if (m.onDevice && node.kind === 'namedType' && lastId(node.name) === 'matmul2d') evaluateDescriptor(m, node.name);
  const made = temporary(m, type, name);
  if (source) noteCopy(m, source, made, declaration.value?.at ?? at);
  if (args) {
    const items = args.map((value) => ({ value }));
    construct(m, made, items, false, at);
  } else if (source) initialise(m, made, source, declaration.value?.at ?? at);
  else defaultConstruct(m, made, at);
  if (m.mode === 'host') pin(m, made);
  return made;
}

/** A descriptor is checked where the block evaluates it, which a template argument is not. */
function evaluateDescriptor(m: Machine, { parts }: Name): void {
  const [argument] = parts.at(-1)?.args ?? [];
  const expression = argument && isTypeNode(argument) ? asExpression(argument) : argument;
  if (expression) m.evaluate(expression);
}

function deduced(m: Machine, source: Operand, at: Span): Type {
  return source.type.kind === 'array' ? m.read(source, at).type : source.type;
}

/** Copying a variable that lives on copies its register. One that is about to die is only renamed. */
export function noteCopy(m: Machine, source: Operand, target: Place, at: Span): void {
  if (source.kind !== 'place' || !source.storage.loaded || !source.storage.name || source.type.kind === 'array') return;
  if (target.storage.space !== 'private' || source.storage.depth > target.storage.depth) return;
  use(m, load(m, source, at), at, false, 'copied');
}

function bindParts(m: Machine, whole: Place, names: readonly string[]): void {
  const { type } = whole;
  for (const [index, name] of names.entries()) {
    const field = type.kind === 'record' ? type.layout().fields.filter((one) => one.declaration)[index] : undefined;
    const element =
      type.kind === 'array' || type.kind === 'vector' ? { type: type.of, offset: index * extentOf(type.of) } : field;
    m.scope.bind(name, element ? part(whole, element.type, element.offset) : childOf(m, whole, name, UNKNOWN_TYPE));
  }
}

/** Whether a variable has the same value in every run. */
function isFixed({ storage }: Place): boolean {
  const fixed = (value: Value | undefined): boolean =>
    !value ||
    ('taint' in value
      ? !value.taint.inputs.length &&
        typeof numOf(value) !== 'object' &&
        !(value.kind === 'unknown' && (value.taint.marks || value.type.kind === 'opaque'))
      : false);
  return storage.space === 'private' && fixed(storage.first) && [...(storage.rest?.values() ?? [])].every(fixed);
}

/** A variable of a namespace, or a static member. */
export function globalPlace(m: Machine, variable: Variable): Place {
  const { declaration, scope } = variable;
  const known = (scope.memo.get(variable) as Place | undefined) ?? m.statics.get(variable);
  if (known) return known;
  if (isShared(declaration)) return sharedPlace(m, declaration, scope);
  const { name, specifiers, attributes, at } = declaration;
  const type = m.program.resolver.type(declaration.type, scope);
  const { const: constant, space } = innermost(declaration.type);
  const readOnly = constant || space === 'constant' || specifiers.includes('constexpr');
  let made = temporary(m, type, name);
  // Set first, so that an initialiser that names its own variable ends.
  m.statics.set(variable, made);
  if (attributes.some((one) => one.name === 'function_constant'))
    store(m, made, inputValue(m, name, type, 'option'), at);
  else if (!readOnly || !(declaration.value ?? declaration.args)) {
    made = place(type, buffer(m, name, type, readOnly || specifiers.includes('__constant__')), 0);
  } else {
    const { scope: outer, mask, maybe, comparisons } = m;
    Object.assign(m, { scope: new Scope('block', scope), mask: m.block.all, maybe: 0, comparisons: undefined });
    if (++m.depth > MAX_NESTING) throw new Stop('it is nested too deeply');
    made = makeVariable(m, declaration);
    m.depth--;
    Object.assign(m, { scope: outer, mask, maybe, comparisons });
    if (isFixed(made)) scope.memo.set(variable, made);
  }
  m.statics.set(variable, made);
  return made;
}
