import type { Rule } from '../rule';

export const kernelTrap: Rule = {
  id: 'kernel-trap',
  severity: 'error',
  summary: 'A thread traps, or fails an assertion.',
  dialects: ['cuda', 'hip'],
  page: {
    what:
      'A thread reaches `__trap()`, `abort()`, a failed `assert`, or code that the compiler took to be unreachable.' +
      ' Only [a run on the CPU](../cpu.md) reports it.',
    why: 'The launch ends there, and its outputs are not whole.',
    fix: 'Mend what the check is about. If it refuses the sizes, say which it supports with `@require`.',
    examples: [],
  },
};
