/** Operators, from the loosest to the tightest, and shorthands for writing rules. */
const BINARY = [
  ['||', 'or'],
  ['&&', 'and'],
  ['|', 'bitor'],
  ['^', 'xor'],
  ['&', 'bitand'],
  ['==', '!=', 'not_eq'],
  ['<', '>', '<=', '>='],
  ['<=>'],
  ['<<', '>>'],
  ['+', '-'],
  ['*', '/', '%'],
  ['.*', '->*'],
];
const ASSIGNMENTS = ['=', '+=', '-=', '*=', '/=', '%=', '<<=', '>>=', '&=', '^=', '|='];
const PREC = { ASSIGN: 1, BINARY: 2, UNARY: 20, POSTFIX: 21 };

const words = (text) => (/\s/.test(text) ? choice(...text.split(/\s+/)) : text);
const list1 = (rule) => seq(rule, repeat(seq(',', rule)));
const list = (rule) => optional(list1(rule));

module.exports = { BINARY, ASSIGNMENTS, PREC, words, list1, list };
