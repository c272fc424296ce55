import { EVERY_DIALECT, type Rule } from '../rule';

export const compiler: Rule = {
  id: 'compiler',
  severity: 'error',
  summary: "An error or warning from the vendor's compiler.",
  dialects: EVERY_DIALECT,
  page: {
    what:
      "What nvcc, clang or Apple's Metal compiler says of the file, placed in the source. Only the Compile " +
      'command and `wavelint compile` report it: linting never runs a compiler.',
    why: 'The kernel does not build, or the compiler doubts it.',
    fix: "Follow the compiler's message. If it cannot find a header, add the folder to the include settings.",
    examples: [],
  },
};
