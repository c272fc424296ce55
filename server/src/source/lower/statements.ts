import type { Node } from '../parse/tree';
import type { AsmOperand, Expression, Statement, VariableDeclaration } from '../syntax';
import { child, isName, type Context } from './context';
import { lowerStrings } from './expressions';

const DECLARATIONS = /^(?:variables|binding|alias|using|using_namespace|namespace_alias|static_assert|function)$/;

export function lowerStatement(context: Context, node: Node): Statement {
  const at = context.at(node);
  if (node.broken) return { kind: 'unparsedStatement', at };
  const { children } = node;
  const first = children[0]!;
  const last = children.at(-1)!;
  const lower = (statement: Node) => lowerStatement(context, statement);
  switch (node.type) {
    case 'block':
      return { kind: 'block', at, body: children.filter(hasEffect).map(lower) };
    case 'evaluate':
      return first
        ? { kind: 'expression', at, expression: context.expression(first) }
        : { kind: 'block', at, body: [] };
    case 'attributed':
      return { ...lower(last), at };
    case 'try':
      return lower(first);
    case 'if': {
      const constexpr = first.type === 'constexpr';
      const [condition, yes, no] = children.slice(constexpr ? 1 : 0) as [Node, Node, Node?];
      return { kind: 'if', at, constexpr, ...lowerCondition(context, condition), yes: lower(yes), no: no && lower(no) };
    }
    case 'while':
      return { kind: 'loop', at, ...lowerCondition(context, first), testLast: false, body: lower(last) };
    case 'do':
      return { kind: 'loop', at, test: context.expression(last), testLast: true, body: lower(first) };
    case 'for': {
      const init = hasEffect(first) ? lower(first) : undefined;
      const test = children[1]!.children[0] && context.expression(children[1]!.children[0]);
      const step = children.length === 4 ? context.expression(children[2]!) : undefined;
      return { kind: 'loop', at, init, test, step, testLast: false, body: lower(last) };
    }
    case 'range_for': {
      const variable = declaredVariable(context, children.at(-3)!);
      const range = context.expression(children.at(-2)!);
      const loop: Statement = { kind: 'rangeLoop', at, variable, range, body: lower(last) };
      return children.length === 4 ? { kind: 'block', at, body: [lower(first), loop] } : loop;
    }
    case 'switch':
      return { kind: 'switch', at, ...lowerCondition(context, first), cases: lowerCases(context, last) };
    case 'return':
      return { kind: 'return', at, value: first && context.expression(first) };
    case 'break':
    case 'continue':
      return { kind: node.type, at };
    case 'asm':
      return lowerAsm(context, node);
  }
  if (!DECLARATIONS.test(node.type)) return { kind: 'unparsedStatement', at };
  if (isExpression(context, node)) return { kind: 'expression', at, expression: context.reread(at.start, at.end - 1) };
  return { kind: 'declarations', at, declarations: context.declarations(node) };
}

/** A label on its own changes nothing; the `goto` is what cannot be followed. */
function hasEffect({ type, children, broken }: Node): boolean {
  return broken || (type !== 'labelled' && (type !== 'evaluate' || children.length > 0));
}

/** `a * b;`, `ok && f(x);` and `view(&x)[0] = y;` read as declarations, and are so only if they begin with a type. */
function isExpression(context: Context, { type, children }: Node): boolean {
  const { usage } = context;
  const [name, variable] = children;
  if (type !== 'variables' || !name || !isName(name) || variable?.type !== 'variable') return false;
  const opening = variable.children[0]!;
  const id = context.text(name.children.findLast((part) => part.type === 'identifier') ?? name);
  const assigned = !!child(variable, 'value');
  if (opening.type === 'pointer') return name.type === 'identifier' && !assigned && usage.isVariable(id);
  if (opening.type !== 'group' || usage.isType(id)) return false;
  // What is declared is a new name, and an array's length is no variable.
  const operands = [child(opening, 'identifier'), child(opening, 'array')?.children[0]];
  const [inner, length] = operands.map((node) => (node ? context.text(node) : ''));
  if (!inner || usage.isVariable(inner)) return true;
  const subscript = length === '0' || (/^[a-z]/.test(length!) && usage.isVariable(length!));
  return context.piece.text[name.end] === '(' && (!assigned || subscript);
}

function declaredVariable(context: Context, node: Node): VariableDeclaration {
  return context.declarations(node).at(-1) as VariableDeclaration;
}

function lowerCondition(context: Context, { children }: Node): { init?: Statement; test: Expression } {
  const tested = children.at(-1)!;
  const init = children.length > 1 ? lowerStatement(context, children[0]!) : undefined;
  if (tested.type !== 'tested_variable') return { init, test: context.expression(tested) };
  const variable = declaredVariable(context, tested);
  const earlier = init?.kind === 'declarations' ? init.declarations : [];
  return {
    init: { kind: 'declarations', at: variable.at, declarations: [...earlier, variable] },
    test: { kind: 'name', at: variable.nameAt, name: { parts: [{ id: variable.name }] } },
  };
}

function lowerCases(context: Context, block: Node): { value?: Expression; body: Statement[] }[] {
  const cases: { value?: Expression; body: Statement[] }[] = [];
  for (const node of block.children.filter(hasEffect)) {
    const [value] = node.children;
    if (node.type === 'case' && !node.broken) cases.push({ value: value && context.expression(value), body: [] });
    else if (cases.length) cases.at(-1)!.body.push(lowerStatement(context, node));
    else if (node.broken) cases.push({ body: [lowerStatement(context, node)] });
  }
  return cases;
}

function lowerAsm(context: Context, node: Node): Statement {
  const at = context.at(node);
  const template = child(node, 'strings');
  const qualifiers = node.children.filter((one) => one.type === 'asm_qualifier').map((one) => context.text(one));
  if (!template || qualifiers.includes('goto')) return { kind: 'unparsedStatement', at };
  const [outputs, inputs, clobbers] = node.children.filter((one) => one.type === 'asm_section');
  const entries = (section: Node | undefined, type: string) =>
    section?.children.filter((one) => one.type === type) ?? [];
  const operands = (section: Node | undefined) =>
    entries(section, 'asm_operand').map((one) => lowerOperand(context, one));
  return {
    kind: 'asm',
    at,
    volatile: qualifiers.includes('volatile'),
    template: lowerStrings(context, template),
    templateAt: context.at(template),
    outputs: operands(outputs),
    inputs: operands(inputs),
    clobbers: entries(clobbers, 'strings').map((one) => lowerStrings(context, one)),
  };
}

function lowerOperand(context: Context, node: Node): AsmOperand {
  const constraint = node.children.at(-2)!;
  return {
    at: context.at(node),
    name: node.children.length === 3 ? context.text(node.children[0]!) : undefined,
    constraint: lowerStrings(context, constraint),
    constraintAt: context.at(constraint),
    value: context.expression(node.children.at(-1)!),
  };
}
