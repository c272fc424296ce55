/** What stands in a function's body. cpp.js explains the marks. */
const { BINARY, ASSIGNMENTS, PREC, words, list1, list } = require('./terms');

const statements = {
  block: ($) => seq('{', repeat($._statement), '}'),
  _statement: ($) =>
    choice($._local_declaration, alias($._prototype, $.function), $._action, $.attributed, $.labelled, $.case),
  _action: ($) =>
    choice(
      $.block,
      $.evaluate,
      $.if,
      $.switch,
      $.while,
      $.do,
      $.for,
      $.range_for,
      $.return,
      $.break,
      $.continue,
      $.goto,
      $.try,
      $.asm,
    ),
  /** In a body `T v(a);` is a variable: this is only what is left when the brackets cannot hold arguments. */
  _prototype: ($) => prec.dynamic(-3, seq($._specifiers, repeat($.pointer), $._name, $._signature, ';')),
  attributed: ($) => prec.dynamic(-1, seq($.attributes, choice($._action, $.attributed))),
  labelled: ($) => seq($.identifier, ':'),
  case: ($) => seq(choice(seq('case', $._expression), 'default'), ':'),
  evaluate: ($) => seq(optional($._expressions), ';'),
  _init: ($) => choice($.variables, $.binding, $.alias, $.evaluate),
  condition: ($) => seq('(', optional($._init), choice($._expressions, $.tested_variable), ')'),
  tested_variable: ($) => prec.dynamic(2, seq($._specifiers, repeat($.pointer), $._name, choice($.value, $.items))),
  if: ($) =>
    prec.right(seq('if', optional($.constexpr), $.condition, $._statement, optional(seq('else', $._statement)))),
  constexpr: () => 'constexpr',
  switch: ($) => seq('switch', $.condition, $._statement),
  while: ($) => seq('while', $.condition, $._statement),
  do: ($) => seq('do', $._statement, 'while', '(', $._expressions, ')', ';'),
  for: ($) => seq('for', '(', $._init, $.evaluate, optional($._expressions), ')', $._statement),
  range_for: ($) => seq('for', '(', optional($._init), $.range_variable, '∈', $._item, ')', $._statement),
  range_variable: ($) => seq($._specifiers, choice($._declarator, $.bindings)),
  return: ($) => seq('return', optional(choice($._expressions, $.items)), ';'),
  break: () => seq('break', ';'),
  continue: () => seq('continue', ';'),
  goto: ($) => seq('goto', $.identifier, ';'),
  try: ($) => prec.right(seq('try', $.block, repeat1(seq('catch', $.parameters, $.block)))),

  asm: ($) => seq($._asm, repeat($.asm_qualifier), '(', $._expression_or_text, repeat($.asm_section), ')', ';'),
  _expression_or_text: ($) => choice($.strings, $.parenthesised),
  _asm: () => words('asm __asm __asm__'),
  asm_qualifier: () => words('volatile inline goto'),
  // nvcc does not ask for the commas between operands, and real code leaves them out.
  asm_section: ($) =>
    seq(':', choice(repeat(seq($.asm_operand, optional(','))), list1(choice($.strings, $.identifier)))),
  asm_operand: ($) => seq(optional(seq('[', $.identifier, ']')), $.strings, '(', $._expressions, ')'),
};

const expressions = {
  _expressions: ($) => choice($._expression, $.comma),
  comma: ($) => seq($._expressions, ',', $._expression),
  _item: ($) => choice($._expression, $.items),
  _expression: ($) =>
    choice(
      $._name,
      $.number,
      $.character,
      $.strings,
      $.boolean,
      $.null,
      $.this,
      $.dots,
      $.parenthesised,
      $.unary,
      $.postfix,
      $.binary,
      $.assign,
      $.conditional,
      $.call,
      $.member,
      $.index,
      $.braces,
      $.cast,
      $.named_cast,
      $.sizeof,
      $.pack_size,
      $.type_call,
      $.lambda,
      $.requires,
      $.new,
      $.keyword_call,
    ),
  /** As an operand, the dots of a fold. */
  dots: () => '...',
  parenthesised: ($) => seq('(', choice($._expressions, $.block), ')'),
  unary: ($) => prec.right(PREC.UNARY, seq(words('+ - ! ~ * & ++ -- not compl'), $._expression)),
  postfix: ($) => prec(PREC.POSTFIX, seq($._expression, words('++ --'))),
  binary: ($) =>
    choice(
      ...BINARY.map((operators, level) =>
        prec.left(PREC.BINARY + level, seq($._expression, words(operators.join(' ')), $._expression)),
      ),
    ),
  assign: ($) => prec.right(PREC.ASSIGN, seq($._expression, choice(...ASSIGNMENTS), $._item)),
  conditional: ($) => prec.right(PREC.ASSIGN, seq($._expression, '?', optional($._expressions), ':', $._expression)),
  call: ($) => choice(prec(PREC.POSTFIX, seq($._expression, $.arguments)), seq($._keyword_type, $.arguments)),
  arguments: ($) => seq('(', list(choice($._item, alias($._value_pack, $.pack))), ')'),
  _value_pack: ($) => seq($._item, '...'),
  member: ($) => prec(PREC.POSTFIX, seq($._expression, words('. ->'), choice($._name, $.destructor))),
  index: ($) => prec(PREC.POSTFIX, seq($._expression, '[', choice($._expressions, $.items), ']')),
  braces: ($) => seq($._plain_type, $.items),
  items: ($) =>
    seq('{', optional(seq(list1(choice($._item, $.designated, alias($._value_pack, $.pack))), optional(','))), '}'),
  designated: ($) => seq(repeat1(choice(seq('.', $.identifier), $.position)), choice(seq('=', $._item), $.items)),
  position: ($) => seq('⟦', $._expression, optional(seq('...', $._expression)), ']'),
  cast: ($) =>
    prec.right(PREC.UNARY, seq(choice(seq('(', $.type), seq('«', $._name)), ')', choice($._expression, $.items))),
  named_cast: ($) =>
    seq(words('static_cast reinterpret_cast const_cast dynamic_cast'), '‹', $._any_type, '›', $.parenthesised),
  sizeof: ($) =>
    prec.right(
      PREC.UNARY,
      seq(words('sizeof alignof __alignof__ __alignof'), choice(seq('(', $._argument, ')'), $._name, $.unary)),
    ),
  pack_size: ($) => seq('sizeof', '...', '(', $.identifier, ')'),
  /** The compiler's own functions that take a type as an argument. */
  type_call: ($) => seq(alias($._type_function, $.identifier), $.mixed_arguments),
  _type_function: () =>
    words(`typeid noexcept va_arg offsetof __builtin_offsetof __builtin_va_arg __builtin_bit_cast __builtin_astype
      __builtin_convertvector __is_same __is_same_as __is_convertible __is_base_of __is_constructible`),
  new: ($) =>
    prec.right(
      PREC.POSTFIX + 1,
      seq(
        'new',
        optional($.arguments),
        repeat($.qualifier),
        $._plain_type,
        repeat($.pointer),
        repeat($.array),
        optional(choice($.arguments, $.items)),
      ),
    ),
  keyword_call: ($) =>
    choice(
      prec.right(PREC.UNARY, seq('delete', optional(prec(PREC.POSTFIX, seq('[', ']'))), $._expression)),
      prec.right(PREC.ASSIGN, seq('throw', optional($._expression))),
    ),
  lambda: ($) =>
    seq(
      $.captures,
      optional(seq($.template_parameters, optional($.requires_clause))),
      optional(seq(repeat($._specifier), $.parameters)),
      repeat(choice($._specifier, $.noexcept, $.returns)),
      optional($.requires_clause),
      $.block,
    ),
  captures: ($) => seq('[', list($.capture), ']'),
  capture: ($) =>
    choice(
      words('= &'),
      seq(optional('*'), $.this),
      seq(optional('&'), optional('...'), $.identifier, optional(choice($.value, $.items, '...'))),
    ),
  requires: ($) => seq('requires', optional($.parameters), '{', repeat($._requirement), '}'),
  _requirement: ($) =>
    choice(seq(choice($._expression, $.typename), ';'), $.compound_requirement, $.nested_requirement),
  compound_requirement: ($) => seq('{', $._expression, '}', optional('noexcept'), optional($.returns), ';'),
  nested_requirement: ($) => seq('requires', $._expression, ';'),

  this: () => 'this',
  null: () => 'nullptr',
  boolean: () => words('true false'),
  strings: ($) => repeat1($.string),
  // The preprocessor has already found where each literal ends, and the marks hide what is inside a raw string.
  string: () => /(u8|[uUL])?R?"([^"\\\n]|\\.)*"\w*/,
  character: () => /(u8|[uUL])?'([^'\\\n]|\\.)+'/,
  number: () => /\.?\d([eEpP][-+]|'\w|[\w.])*/,
  identifier: () => /[\p{XID_Start}_$][\p{XID_Continue}$]*/,
};

module.exports = { statements, expressions };
