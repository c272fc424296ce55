import type { Rule } from '../rule';

export const outOfBounds: Rule = {
  id: 'out-of-bounds',
  severity: 'error',
  summary: 'An access lies outside its buffer or local array.',
  dialects: ['cuda', 'hip'],
  page: {
    what:
      'A load, store or copy outside the buffer, global variable or local array that its address came from; one through a null or wild pointer; or a write to constant memory.' +
      ' Only [a run on the CPU](../cpu.md) reports it.',
    why: 'On a GPU it usually meets another allocation, so it gives no fault and the damage shows elsewhere.',
    fix: "Guard the index, or correct the buffer's shape in the launch comment.",
    examples: [],
  },
};
