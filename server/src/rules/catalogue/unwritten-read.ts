import type { Rule } from '../rule';

export const unwrittenRead: Rule = {
  id: 'unwritten-read',
  severity: 'error',
  summary: 'A value that nobody wrote decides a result.',
  dialects: ['cuda', 'hip'],
  page: {
    what:
      'A read of a local array, or of an `out` buffer, before anything has written there, whose value then reaches device memory, an address or a branch.' +
      ' Only [a run on the CPU](../cpu.md) reports it.',
    why: 'The memory holds what an earlier kernel left, which is often zeros in a test and something else later.',
    fix: 'Write it first. If the kernel is meant to add to the buffer, mark that `inout` in the launch comment.',
    examples: [],
  },
};
