import type { TypeNode } from '../../source/syntax';
import { textOf } from '../../source/unit';
import { nameOf, nodesOf } from '../outline';
import type { Rule } from '../rule';

/** Saves parsing the bodies of the many functions that only take threadgroup pointers. */
const MAY_ALLOCATE = /\bthreadgroup\s[^*&;()[]*(?:[;[=]|<.*>\s*\w+\s*[;[])/;

export const metalThreadgroupScope: Rule = {
  id: 'metal-threadgroup-scope',
  severity: 'error',
  summary: 'A threadgroup variable is declared in a function that is not a kernel.',
  dialects: ['metal'],
  page: {
    what:
      'A variable in the `threadgroup` address space inside an ordinary function. Pointers and references to ' +
      'threadgroup memory are fine anywhere.',
    why:
      'Only a kernel, mesh or object function may allocate threadgroup memory, so the Metal compiler refuses ' +
      'the declaration. CUDA allows the like, which makes this a common slip in ported code.',
    fix: 'Declare the array in the kernel, and pass it as a `threadgroup` pointer.',
    examples: [
      {
        target: 'metal3.1',
        code: `
-float neighbour(float x, uint t) {
-  threadgroup float tile[128];
+float neighbour(float x, uint t, threadgroup float* tile) {
   tile[t] = x;
   threadgroup_barrier(mem_flags::mem_threadgroup);
   return tile[t ^ 1];
 }`,
      },
    ],
  },
  *check(subject) {
    const { instantiations } = subject.outline;
    for (const owner of subject.functions) {
      const { kernel, attributes, specifiers, parameters } = owner;
      const entry =
        kernel ||
        [...attributes.map(({ name }) => name), ...specifiers].some((word) => /^(?:mesh|object|kernel)$/.test(word));
      if (entry || !MAY_ALLOCATE.test(textOf(owner.at))) continue;
      // A template may become a kernel only where it is instantiated, perhaps in another file.
      const instantiated = instantiations.some(({ name }) => name.parts.at(-1)?.id === nameOf(owner));
      if (owner.template && (instantiated || parameters.some((one) => one.attributes.length))) continue;
      for (const { name, nameAt, type } of nodesOf(owner.body, 'variable')) {
        if (!allocates(type)) continue;
        yield {
          at: subject.typedAt(nameAt),
          message: `\`${name}\` is in threadgroup memory, but \`${nameOf(owner)}\` is not a kernel. Declare it in the kernel, and pass a \`threadgroup\` pointer.`,
        };
      }
    }
  },
};

function allocates(type: TypeNode): boolean {
  if (type.kind === 'arrayType') return allocates(type.of);
  return type.kind !== 'pointerType' && type.kind !== 'referenceType' && type.space === 'threadgroup';
}
