/** The calls by which host code launches a kernel without `<<<...>>>`. */
import type { Span } from '../../source/syntax';
import type { Machine } from '../interpret/machine';
import { dereference, memberOf } from '../interpret/names';
import { actualOf } from '../interpret/objects';
import { type Operand, unknown, type Value } from '../values/values';
import { type Intrinsics, valuesOf } from './handler';

function launch(
  m: Machine,
  kernel: Value | undefined,
  config: Value[],
  args: readonly Operand[] | undefined,
  at: Span,
): Value {
  if (kernel?.kind !== 'callable') return unknown();
  const { overloads } = m.program;
  const [first] = kernel.overloads;
  const chosen = args && overloads.choose(kernel.overloads, kernel.explicit, args.map(actualOf))?.instance;
  const instance = chosen ?? (first && overloads.instantiate(first, kernel.explicit));
  if (instance) m.launches.push({ kernel: instance, config, args: [...(args ?? [])], at, cases: m.cases });
  m.activity++;
  return unknown();
}

export const LAUNCHES: Intrinsics = [
  [
    'hipLaunchKernelGGL',
    (m, call) => {
      const [kernel, ...rest] = valuesOf(m, call);
      return launch(m, kernel, rest.slice(0, 3), rest.slice(4), call.at);
    },
  ],
  [
    /^(?:cuda|hip)Launch(?:Cooperative)?Kernel$/,
    (m, call) => {
      const [kernel, grid = unknown(), block = unknown(), , shared = unknown()] = valuesOf(m, call);
      return launch(m, kernel, [grid, block, shared], undefined, call.at);
    },
  ],
  [
    'cudaLaunchKernelEx',
    (m, call) => {
      const [options = unknown(), kernel, ...args] = valuesOf(m, call);
      const held = dereference(m, options, call.at);
      const config = ['gridDim', 'blockDim', 'dynamicSmemBytes'].map((id) =>
        m.read(memberOf(m, held, { id }, call.at), call.at),
      );
      return launch(m, kernel, config, args, call.at);
    },
  ],
];
