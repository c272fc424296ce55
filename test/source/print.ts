/** Prints a tree with its structure made plain, so that a test can state it in a line. */
import { walk } from '../../server/src/source/walk';
import { unitOf } from '../support/units';

const all = (nodes = [], between = ', ') => nodes.map(print).join(between);
const maybe = (node, before = '') => (node ? before + print(node) : '');
const part = ({ id, args }) => id + (args ? `<${all(args)}>` : '');
const name = ({ global, base, parts }) => (global ? '::' : base ? `${print(base)}::` : '') + parts.map(part).join('::');
const attributes = (list) => list.map((one) => `@${one.name}${one.args.length ? `(${all(one.args)})` : ''} `).join('');
const parameter = (one) =>
  `${attributes(one.attributes ?? [])}${one.pack ? '...' : ''}${one.name ?? '_'}${maybe(one.type, ': ')}${maybe(one.default, ' = ')}`;
const parameters = (list = []) => list.map(parameter).join(', ');
const operands = (list) =>
  list.map((one) => `${one.name ? `[${one.name}]` : ''}${one.constraint}(${print(one.value)})`).join(' ');
const head = ({ template, attributes: list, specifiers = [] }) =>
  (template ? `template<${parameters(template.parameters)}>${maybe(template.requires, ' requires ')} ` : '') +
  attributes(list) +
  specifiers.map((word) => `${word} `).join('');

const PRINTERS = {
  namedType: (n) => name(n.name),
  pointerType: (n) => `ptr(${print(n.to)})`,
  referenceType: (n) => `${n.rvalue ? 'rref' : 'ref'}(${print(n.to)})`,
  arrayType: (n) => `array(${maybe(n.length)}, ${print(n.of)})`,
  functionType: (n) => `fn(${parameters(n.parameters)}) ${print(n.returns)}`,
  vectorType: (n) => `vector(${print(n.size)} ${n.unit}, ${print({ ...n.of, const: false, space: undefined })})`,
  autoType: (n) => (n.concept ? `${name(n.concept)} auto` : 'auto'),
  decltypeType: (n) => `decltype(${print(n.of)})`,
  inlineType: (n) => print(n.declaration),
  packType: (n) => `${print(n.pattern)}...`,
  integer: (n) =>
    `${n.value}${n.width.bits === 32 && n.width.signed ? '' : `_${n.width.signed ? 'i' : 'u'}${n.width.bits}`}`,
  float: (n) => `float(${n.text})`,
  string: (n) => JSON.stringify(n.value),
  name: (n) => name(n.name),
  unary: (n) => `(${n.operator}${print(n.operand)})`,
  update: (n) => (n.prefix ? `(${n.operator}${print(n.operand)})` : `(${print(n.operand)}${n.operator})`),
  binary: (n) => `(${print(n.left)} ${n.operator} ${print(n.right)})`,
  assign: (n) => `(${print(n.left)} ${n.operator} ${print(n.right)})`,
  conditional: (n) => `(${print(n.test)} ? ${print(n.yes)} : ${print(n.no)})`,
  call: (n) => `${print(n.callee)}${n.launch ? `<<<${all(n.launch)}>>>` : ''}(${all(n.args)})`,
  member: (n) => `${print(n.object)}${n.arrow ? '->' : '.'}${part(n.member)}`,
  index: (n) => `${print(n.object)}[${print(n.index)}]`,
  cast: (n) => `cast(${print(n.type)}, ${print(n.operand)})`,
  braces: (n) =>
    `${maybe(n.type)}{${n.items.map((item) => (item.field ? `${item.field}: ` : '') + print(item.value)).join(', ')}}`,
  sizeof: (n) => `sizeof(${print(n.of)})`,
  alignof: (n) => `alignof(${print(n.of)})`,
  packSize: (n) => `count(${n.pack})`,
  pack: (n) => `${print(n.pattern)}...`,
  fold: (n) => `fold(${n.operator} ${all(n.operands)})`,
  lambda: (n) =>
    `[${[...(n.copiesByDefault ? ['='] : []), ...n.captures.map((one) => (one.byReference ? '&' : '') + one.name + maybe(one.value, '='))]}] ${print(n.function)}`,
  requires: (n) => `requires(${parameters(n.parameters)}){${all(n.requirements)} | ${all(n.nested)}}`,
  statements: (n) => `({ ${all(n.body, '; ')} })`,
  block: (n) => `{${all(n.body, '; ')}}`,
  expression: (n) => print(n.expression),
  declarations: (n) => all(n.declarations, '; '),
  if: (n) =>
    `if${n.constexpr ? ' constexpr' : ''} [${maybe(n.init)}] ${print(n.test)} ${print(n.yes)}${maybe(n.no, ' else ')}`,
  loop: (n) => `${n.testLast ? 'do' : 'loop'} [${maybe(n.init)}|${maybe(n.test)}|${maybe(n.step)}] ${print(n.body)}`,
  rangeLoop: (n) => `each ${print(n.variable)} in ${print(n.range)} ${print(n.body)}`,
  switch: (n) =>
    `switch ${print(n.test)} ${n.cases.map((one) => `[${maybe(one.value)}: ${all(one.body, '; ')}]`).join('')}`,
  return: (n) => `return${maybe(n.value, ' ')}`,
  asm: (n) =>
    `asm${n.volatile ? '!' : ''} ${JSON.stringify(n.template)} [${operands(n.outputs)}|${operands(n.inputs)}|${n.clobbers}]`,
  variable: (n) =>
    `${head(n)}var ${n.bindings ? `[${n.bindings}]` : part({ id: n.name, args: n.specialises })}: ${print(n.type)}` +
    `${maybe(n.bitWidth, ' bits ')}${maybe(n.value, ' = ')}${n.args ? ` with (${all(n.args)})` : ''}`,
  function: (n) =>
    `${head(n)}${n.kernel ? 'KERNEL' : n.role === 'plain' ? 'fn' : n.role} ${name(n.name)}(${parameters(n.parameters)}): ${print(n.returns)}` +
    n.initialisers
      .map((one) => ` ${name(one.name)}${one.braced ? `{${all(one.args)}}` : `(${all(one.args)})`}`)
      .join('') +
    `${n.label ? ` as ${n.label.value}` : ''}${maybe(n.body, ' ')}`,
  record: (n) =>
    `${head(n)}${n.union ? 'union' : 'struct'} ${part({ id: n.name, args: n.specialises })}` +
    `${n.bases.length ? ` : ${all(n.bases)}` : ''}${n.members ? ` {${all(n.members, '; ')}}` : ''}`,
  enum: (n) =>
    `enum${n.scoped ? ' class' : ''} ${n.name}${maybe(n.base, ': ')} {${n.enumerators.map((one) => one.name + maybe(one.value, '='))}}`,
  alias: (n) => `${head({ ...n, attributes: [] })}type ${n.name} = ${print(n.type)}`,
  concept: (n) => `${head(n)}concept ${n.name} = ${print(n.value)}`,
  instantiation: (n) =>
    `${attributes(n.attributes)}instantiate ${name(n.name)}${n.parameters ? `(${parameters(n.parameters)})` : ''}`,
  namespace: (n) => `${n.inline ? 'inline ' : ''}namespace ${n.name} {${all(n.members, '; ')}}`,
  namespaceAlias: (n) => `namespace ${n.name} = ${name(n.target)}`,
  usingNamespace: (n) => `using namespace ${name(n.target)}`,
  using: (n) => `using ${name(n.target)}`,
  staticAssert: (n) => `assert ${print(n.test)}`,
};

export function print(node): string {
  const qualifiers = node.kind.endsWith('Type') ? [node.const && 'const', node.volatile && 'volatile', node.space] : [];
  return [...qualifiers, PRINTERS[node.kind]?.(node) ?? node.kind].filter(Boolean).join(' ');
}

export function printed(source: string, dialect = 'cuda'): string {
  return all(unitOf(source, dialect).declarations, '; ');
}

export function unparsedIn(root: object) {
  const found = [];
  walk(root, (node) => {
    if (node.kind.startsWith('unparsed')) found.push(node);
  });
  return found;
}
