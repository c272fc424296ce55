/**
 * The C++ that Metal, CUDA and HIP share, as it stands after preprocessing.
 *
 * C++ cannot be parsed without knowing which names are templates and types. server/src/source/parse/marks.ts decides
 * that first, and hands over text in which template brackets are ‹ and ›, a cast to a bare name opens with «, a
 * structured binding or an array designator opens with ⟦, the colon of a range loop is ∈, and a launch is ⋘ and ⋙.
 * Namespaces never get here: the text arrives one declaration, or one function body, at a time.
 */
const { statements, expressions } = require('./bodies');
const { BINARY, ASSIGNMENTS, PREC, words, list1, list } = require('./terms');

const names = {
  _name: ($) => choice($.identifier, $.name),
  name: ($) =>
    choice(
      $._last_part,
      seq(choice('::', seq(optional('::'), repeat1($._scope))), choice($.identifier, $._last_part, $.destructor)),
    ),
  _scope: ($) => prec(1, seq(choice(seq($.identifier, optional($.template_arguments)), $.decltype), '::')),
  _last_part: ($) =>
    prec.right(
      choice(seq($.identifier, $.template_arguments), seq($.operator, optional($.template_arguments)), $.conversion),
    ),
  destructor: ($) => seq('~', $.identifier, optional($.template_arguments)),
  operator: ($) =>
    prec.right(
      seq(
        'operator',
        choice(
          ...BINARY.flat(),
          ...ASSIGNMENTS,
          words('++ -- ! ~ , ->'),
          seq('(', ')'),
          seq('[', ']'),
          seq(words('new delete'), optional(seq('[', ']'))),
          seq($.string, optional($.identifier)),
        ),
      ),
    ),
  conversion: ($) =>
    prec.right(seq('operator', repeat($.qualifier), $._plain_type, repeat($.qualifier), repeat($.pointer))),
  template_arguments: ($) => seq('‹', list(choice($._argument, $.pack)), '›'),
  _argument: ($) => choice($._item, $.type),
  pack: ($) => seq($._argument, '...'),
};

const types = {
  _specifiers: ($) => prec.right(seq(repeat($._specifier), $._type, repeat($._specifier))),
  _specifier: ($) => choice($.specifier, $.qualifier, $.attributes),
  _qualifier: ($) => choice($.qualifier, $.attributes),
  specifier: ($) =>
    prec.right(
      choice(
        words(`static inline constexpr consteval constinit typedef friend virtual mutable register thread_local`),
        seq('extern', optional($.string)),
        seq('explicit', optional($.parenthesised)),
      ),
    ),
  qualifier: () => words('const volatile'),
  attributes: ($) =>
    choice(
      seq('[[', list($.attribute), ']', ']'),
      seq('__attribute__', '(', '(', list($.attribute), ')', ')'),
      seq('__declspec', '(', $.attribute, ')'),
      alias($._keyword_attribute, $.attribute),
    ),
  attribute: ($) => seq(repeat(seq($.identifier, '::')), $.identifier, optional($.mixed_arguments)),
  _keyword_attribute: ($) => seq(alias($._attribute_keyword, $.identifier), $.mixed_arguments),
  _attribute_keyword: () => words('alignas _Alignas'),
  mixed_arguments: ($) => seq('(', list(choice($._argument, $.pack)), ')'),

  _type: ($) => choice($._plain_type, $.record, $.enum, $.auto),
  _plain_type: ($) => choice($._name, $._keyword_type),
  _keyword_type: ($) => choice($.primitive, $.typename, $.decltype),
  primitive: () =>
    prec.right(repeat1(words('void bool char short int long float double signed unsigned __int128 _Complex'))),
  typename: ($) => seq('typename', $._name),
  decltype: ($) => seq('decltype', '(', choice($._expressions, $.auto), ')'),
  auto: () => 'auto',
  pointer: ($) => prec.right(seq(choice('*', '&', '&&', $._member_pointer), repeat($._qualifier))),
  _member_pointer: ($) => seq(repeat1($._scope), '*'),
  array: ($) => seq('[', optional($._expression), ']'),
  /** The `(*p)[4]` of `int (*p)[4]`. Parentheses that change nothing are not read, so `f(x);` is always a call. */
  group: ($) =>
    prec.right(
      seq(
        '(',
        repeat1($.pointer),
        optional($.identifier),
        repeat($.array),
        ')',
        choice(seq($.parameters, repeat($.qualifier), optional($.noexcept)), $.array),
      ),
    ),
  /** Any type but a bare name, which is read as an expression wherever both may stand. */
  type: ($) =>
    choice(
      seq(repeat1($._qualifier), $._type, repeat($._qualifier), optional($._abstract)),
      seq(choice($._keyword_type, $.record, $.enum, $.auto), repeat($._qualifier), optional($._abstract)),
      seq($._name, repeat1($._qualifier), optional($._abstract)),
      prec.dynamic(-1, seq($._name, $._abstract)),
    ),
  _abstract: ($) =>
    choice(
      repeat1($.pointer),
      seq(repeat($.pointer), choice($.group, $.array), repeat($.array)),
      prec.dynamic(-2, seq(repeat($.pointer), $.parameters)),
    ),
  _any_type: ($) => choice($._name, $.type),

  record: ($) =>
    prec.right(
      seq(
        words('struct class union'),
        repeat($.attributes),
        choice($._name, seq(optional(seq($._name, optional('final'))), optional($.bases), $.members)),
      ),
    ),
  bases: ($) =>
    seq(
      ':',
      list1(seq(repeat(words('public private protected virtual')), choice($._name, $.decltype), optional('...'))),
    ),
  members: ($) => seq('{', repeat(choice($._declaration, seq(words('public private protected'), ':'))), '}'),
  enum: ($) =>
    prec.right(
      seq(
        'enum',
        optional($.scoped),
        repeat($.attributes),
        choice(
          seq($._name, optional($.underlying), optional($.enumerators)),
          seq(optional($.underlying), $.enumerators),
        ),
      ),
    ),
  scoped: () => words('class struct'),
  underlying: ($) => seq(':', $._plain_type),
  enumerators: ($) => seq('{', optional(seq(list1($.enumerator), optional(','))), '}'),
  enumerator: ($) => seq($.identifier, repeat($.attributes), optional($.value)),
};

const declarations = {
  _declaration: ($) => choice($._local_declaration, $.function, $.special, $.template, $.instantiation, $.concept, ';'),
  _local_declaration: ($) =>
    choice($.variables, $.binding, $.alias, $.using, $.using_namespace, $.namespace_alias, $.static_assert),
  variables: ($) => seq($._specifiers, list(choice($.variable, $.bits)), ';'),
  variable: ($) =>
    prec.dynamic(
      2,
      seq($._declarator, optional($.label), optional($.bits), optional(choice($.value, $.items, $.arguments))),
    ),
  _declarator: ($) => seq(repeat($.pointer), choice($._name, $.group), repeat(choice($.array, $.attributes))),
  binding: ($) => seq($._specifiers, $.bindings, choice($.value, $.items, $.arguments), ';'),
  bindings: ($) => seq(repeat($.pointer), '⟦', list1($.identifier), ']'),
  bits: ($) => prec(PREC.ASSIGN + 1, seq(':', choice($.number, $._name, $.parenthesised))),
  value: ($) => seq('=', $._item),
  label: ($) => seq($._asm, '(', $.strings, ')'),

  function: ($) => prec.dynamic(3, seq($._specifiers, repeat($.pointer), $._name, $._signature, $._function_end)),
  /** A constructor, a destructor, a conversion or a deduction guide: a function with no type before its name. */
  special: ($) =>
    seq(repeat($._specifier), choice($._name, $.destructor), $._signature, optional($.initialisers), $._function_end),
  _signature: ($) => seq($.parameters, repeat($._trailer)),
  _trailer: ($) =>
    choice($._qualifier, words('& && override final'), $.noexcept, $.returns, $.requires_clause, $.label),
  _function_end: ($) => choice($.block, seq(optional(seq('=', choice('default', 'delete', $.number))), ';')),
  noexcept: ($) => prec.right(choice(seq('noexcept', optional($.parenthesised)), seq('throw', '(', ')'))),
  returns: ($) => prec.right(seq('->', repeat($.qualifier), $._plain_or_auto, repeat($.qualifier), repeat($.pointer))),
  _plain_or_auto: ($) => choice($._plain_type, $.auto),
  initialisers: ($) => seq(':', list1($.initialiser)),
  initialiser: ($) => seq($._name, choice($.arguments, $.items), optional('...')),
  parameters: ($) => seq('(', list(choice($.parameter, '...')), ')'),
  parameter: ($) =>
    prec.right(
      seq(
        $._specifiers,
        optional($.auto),
        repeat($.pointer),
        optional($.dots),
        optional(choice($.identifier, $.group)),
        repeat(choice($.array, $.attributes)),
        optional($.value),
      ),
    ),

  template: ($) => seq('template', $.template_parameters, optional($.requires_clause), $._declaration),
  template_parameters: ($) => seq('‹', list(choice($.type_parameter, $.parameter)), '›'),
  type_parameter: ($) =>
    prec(
      2,
      seq(
        optional(seq('template', $.template_parameters)),
        words('typename class'),
        optional($.dots),
        optional($.identifier),
        optional(seq('=', alias($._default_type, $.value))),
      ),
    ),
  _default_type: ($) => seq($._any_type),
  instantiation: ($) => seq(optional('extern'), 'template', choice($.function, $.special, $.variables)),
  requires_clause: ($) => prec.right(seq('requires', $._constraint)),
  _constraint: ($) =>
    choice(
      $._name,
      $.boolean,
      $.parenthesised,
      alias($._marked_parentheses, $.parenthesised),
      $.requires,
      alias($._constraints, $.binary),
    ),
  _marked_parentheses: ($) => seq('«', $._name, ')'),
  _constraints: ($) =>
    choice(
      ...BINARY.slice(0, 2).map((operators, level) =>
        prec.left(PREC.BINARY + level, seq($._constraint, choice(...operators), $._constraint)),
      ),
    ),
  concept: ($) => seq('concept', $.identifier, '=', $._expression, ';'),
  alias: ($) => seq('using', $.identifier, repeat($.attributes), '=', $._any_type, ';'),
  using: ($) => seq('using', optional(words('typename enum')), list1(seq($._name, optional('...'))), ';'),
  using_namespace: ($) => seq('using', 'namespace', $._name, ';'),
  namespace_alias: ($) => seq('namespace', $.identifier, '=', $._name, ';'),
  static_assert: ($) => seq(words('static_assert _Static_assert'), '(', list1($._expression), ')', ';'),
};

/**
 * Makes punctuation and keywords patterns, which unlike strings leave no node. They are half of a tree's nodes, and
 * each costs several calls into wasm when the tree is copied.
 */
function withoutTokenNodes({ grammar }) {
  const hide = (_, rule) =>
    rule?.type === 'STRING' ? { type: 'PATTERN', value: rule.value.replace(/[$()*+.?[\\\]^{|}]/g, '\\$&') } : rule;
  return { grammar: { ...grammar, rules: JSON.parse(JSON.stringify(grammar.rules, hide)) } };
}

module.exports = {
  withoutTokenNodes,
  cpp: grammar({
    name: 'cpp',
    word: ($) => $.identifier,
    extras: () => [/\s/],
    conflicts: ($) => [
      [$._plain_type, $.special],
      [$._name, $.labelled],
      [$._plain_type, $._expression],
      [$._specifier, $.attributed],
      [$._plain_type, $.call],
      [$.type, $._expression],
      [$.lambda],
      [$.parameters, $.arguments],
      [$.parameters, $.dots],
      [$._type, $.type],
      [$._plain_type, $.type, $._expression],
      [$._plain_type, $.type],
      [$._specifier, $._qualifier],
      [$._plain_type, $.type, $.call],
      [$._declarator, $.function],
      [$._declarator, $._prototype],
      [$._declarator, $.tested_variable],
    ],
    rules: {
      source: ($) => choice(repeat($._declaration), $.block),
      ...names,
      ...types,
      ...declarations,
      ...statements,
      ...expressions,
    },
  }),
};
