import { launchFindings } from '../../launch/findings';
import { EVERY_DIALECT, type Rule } from '../rule';

export const launchComment: Rule = {
  id: 'launch-comment',
  severity: 'warning',
  summary: 'A mistake in a launch comment.',
  dialects: EVERY_DIALECT,
  page: {
    what:
      'An unknown tag, a malformed expression, or a name that binds to nothing, in the comment that tells Run ' +
      'how to launch a kernel.',
    why:
      'Run refuses a kernel whose comment it cannot follow, and the linter takes its block size from the same ' +
      'comment.',
    fix: 'Follow the message. [Running kernels](../running.md) describes every tag.',
    examples: [
      {
        target: 'sm_80',
        code: `
 // @size   n=4096
-// @launch grid=n/256 blocks=256
+// @launch grid=n/256 block=256
 // @buffer data[n] out
 __global__ void clear(float* data, int n) {
   data[blockIdx.x * 256 + threadIdx.x] = 0;
 }`,
      },
    ],
  },
  check: ({ unit }) =>
    launchFindings(unit).map(({ path, line, column, endLine, endColumn, message, kernels }) => ({
      at: { path, line, column, endLine, endColumn },
      message,
      kernel: kernels[0],
      causes: [`launch comment ${line}:${column} ${message}`],
    })),
};
