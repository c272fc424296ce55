import type { Rule } from '../rule';

export const misalignedAccess: Rule = {
  id: 'misaligned-access',
  severity: 'error',
  summary: 'An address is not a multiple of what its access needs.',
  dialects: ['cuda', 'hip'],
  page: {
    what:
      'A vector access, `cp.async`, `ldmatrix` or bulk copy at an address that the instruction does not allow. In HIP, an access that is less aligned than its type.' +
      ' Only [a run on the CPU](../cpu.md) reports it.',
    why: "NVIDIA's GPUs stop the kernel. AMD's compiler trusts the type, and may choose an instruction that drops the address's low bits.",
    fix: 'Align the array or pad its rows, or use a narrower type where the sizes do not divide.',
    examples: [],
  },
};
