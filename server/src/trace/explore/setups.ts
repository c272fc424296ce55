/** How a kernel is instantiated and launched: from its comment, explicit instantiations, host code, or a guess. */
import { launchHints, type LaunchHints } from '../../launch/hints';
import { builtinType } from '../../program/builtin-types';
import type { Instance } from '../../program/overloads';
import type { Program } from '../../program/program';
import { lastId, type Overload, type Scope } from '../../program/scopes';
import { type Fallback, leaveUnknown } from '../../program/templates';
import { type Argument, FLOAT, flatten, INT, integerConstant, isDependent, keyOf } from '../../program/types';
import { parseSnippet } from '../../source/snippet';
import type { Instantiation, Span, TemplateParameter } from '../../source/syntax';
import type { Launch } from '../interpret/machine';
import type { ConstantValue } from '../interpret/names';
import { Mark, Taint } from '../values/taint';
import { int, type Operand } from '../values/values';
import type { Trace } from '../report';
import { hasKnownBlock } from './host';
import type { Stated } from './shapes';

export interface Setup {
  instance: Instance;
  /** The template arguments that were made up, as `N = 32`. */
  guessed: string[];
  stated: Stated;
  blockFrom: Trace['blockFrom'];
  blockAt?: Span;
  dynamicBytes?: number;
  /** Scalar arguments that the comment or the launch gives. */
  values: Map<string, number>;
}

const MAX_INSTANTIATIONS = 24;
const GUESSED_SIZES = [32, 4, 128];

function known(operand: Operand | undefined): number | undefined {
  return operand?.kind === 'int' && typeof operand.num === 'number' && !(operand.taint.marks & Mark.RUN_TIME)
    ? operand.num
    : undefined;
}

function axesOf(block: Operand | undefined): Stated['axes'] {
  if (block?.kind === 'aggregate') return [0, 4, 8].map((offset) => known(block.cells.get(offset)) || undefined);
  return block?.type.kind === 'int' ? [known(block) || undefined, 1, 1] : undefined;
}

/** Up to `count` items: the middle one, which is the most typical, and then the rest spread from first to last. */
function spread<T>(items: readonly T[], count: number): T[] {
  const others = Array.from({ length: count }, (_, index) =>
    Math.round((index * (items.length - 1)) / Math.max(1, count - 2)),
  );
  return [...new Set([items.length >> 1, ...others])].slice(0, count).flatMap((index) => items[index] ?? []);
}

export class Setups {
  private readonly hints: LaunchHints | undefined;

  constructor(
    private readonly program: Program,
    private readonly kernel: Overload,
    comment: string | undefined,
    private readonly launches: () => readonly Launch[],
  ) {
    this.hints = comment === undefined ? undefined : launchHints(comment);
  }

  /** The real ones, up to `count`; failing those, guesses, of which the caller takes the first that runs. */
  list(count: number): Setup[] {
    const commented = this.fromComment();
    const own = this.launches().filter(
      ({ kernel }) => kernel.declaration === this.program.originalOf(this.kernel.declaration),
    );
    const complete = own.filter(({ kernel }) => !kernel.args.some(isDependent));
    const explicit = this.instantiations().map((instance) =>
      this.setup(
        instance,
        [],
        own.find(({ kernel }) => keyOf(kernel.args) === keyOf(instance.args)),
      ),
    );
    const best = [complete.filter(hasKnownBlock), complete.filter(({ config }) => config.length), complete];
    const launched = (best.find((some) => some.length) ?? []).flatMap((launch) => {
      const instance = this.bind(flatten(launch.kernel.args));
      return instance ? [this.setup(instance, [], launch)] : [];
    });
    const distinct = new Map<string, Setup>();
    for (const setup of [...(commented ? [this.setup(commented, [])] : []), ...launched, ...explicit]) {
      const args = keyOf(setup.instance.args);
      const shaped = [...distinct.keys()].some((key) => key.startsWith(`${args}@`));
      const key = `${args}@${setup.stated.axes?.join()}`;
      if (!distinct.has(key) && (setup.stated.axes || !shaped)) distinct.set(key, setup);
    }
    if (distinct.size) return spread([...distinct.values()], count);
    return this.guesses(own[0]);
  }

  private bind(args: readonly Argument[], fallback?: Fallback): Instance | undefined {
    return this.program.overloads.instantiate(this.kernel, args, fallback);
  }

  private instantiate({ name }: Instantiation, scope: Scope): Instance | undefined {
    return this.bind(this.program.resolver.arguments(name.parts.at(-1)?.args ?? [], scope));
  }

  private fromComment(): Instance | undefined {
    const { hints, kernel, program } = this;
    if (!hints) return undefined;
    const [named] = hints.kernel?.includes('<')
      ? parseSnippet(`template void ${hints.kernel}();`, program.unit.target.dialect)
      : [];
    if (named?.kind === 'instantiation') return this.instantiate(named, kernel.scope);
    const parameters = kernel.declaration.template?.parameters ?? [];
    const values = parameters.map(({ name = '' }) => hints.values.get(name));
    const given = values.slice(0, values.includes(undefined) ? values.indexOf(undefined) : undefined);
    return this.bind(given.map((value) => integerConstant(value ?? 0, INT)));
  }

  private instantiations(): Instance[] {
    const name = lastId(this.kernel.declaration.name);
    const all = this.kernel.declaration.template
      ? this.program.instantiations.filter(({ declaration }) => lastId(declaration.name) === name)
      : [];
    return spread(all, MAX_INSTANTIATIONS).flatMap(
      ({ declaration, scope }) => this.instantiate(declaration, scope) ?? [],
    );
  }

  private guesses(launch: Launch | undefined): Setup[] {
    const parameters = this.kernel.declaration.template?.parameters ?? [];
    const seen = flatten(launch?.kernel.args ?? []);
    const setups = GUESSED_SIZES.flatMap((size) => {
      const guessed: string[] = [];
      const guess = (parameter: TemplateParameter, type: Parameters<Fallback>[1]): Argument => {
        const real = seen[parameters.indexOf(parameter)];
        if (real && !isDependent(real)) return real;
        const integer = type?.kind === 'int' && (type.bits === 1 || type.scope) ? 0 : size;
        const made: Argument | ConstantValue =
          type?.kind === 'int'
            ? { ...integerConstant(integer, type), value: int(integer, type, Taint.of(Mark.TEMPLATE)) }
            : type
              ? { kind: 'constant', name: parameter.name ?? '', type, known: false }
              : (builtinType(size === 4 ? 'half' : 'float', this.program.unit.target.dialect) ?? FLOAT);
        guessed.push(`\`${parameter.name}\` = ${made.name}`);
        return made;
      };
      const unknownOf: Fallback = (parameter, type, concept) =>
        concept ? leaveUnknown(parameter, type, concept) : guess(parameter, type);
      const instance = this.bind([], unknownOf);
      return instance ? [this.setup(instance, guessed, guessed.length ? undefined : launch)] : [];
    });
    return setups.some(({ guessed }) => guessed.length) ? setups : setups.slice(0, 1);
  }

  private setup(instance: Instance, guessed: string[], launch?: Launch): Setup {
    const { hints } = this;
    const values = new Map<string, number>(hints?.values);
    for (const [index, { parameter }] of instance.slots.entries()) {
      const value = known(launch?.args[index]);
      if (parameter.name && value !== undefined && !values.has(parameter.name)) values.set(parameter.name, value);
    }
    const bounds = instance.declaration.attributes.find(({ name }) => BOUNDS.includes(name));
    const most = bounds?.name === 'amdgpu_flat_work_group_size' ? bounds.args[1] : bounds?.args[0];
    const limit = Number(most && this.program.resolver.evaluator.constant(most, instance.scope).integer) || undefined;
    const base = { instance, guessed, values };
    // A comment describes one instantiation; its sizes may not hold for those of launch sites.
    const commented = hints && !launch?.config.length;
    const dynamicBytes = commented ? hints.sharedBytes : known(launch?.config[2]);
    if (commented && hints.block) return { ...base, dynamicBytes, stated: { axes: hints.block }, blockFrom: 'comment' };
    const axes = axesOf(launch?.config[1]);
    if (axes?.every(Boolean))
      return { ...base, dynamicBytes, stated: { axes }, blockFrom: 'launch', blockAt: launch?.at };
    const stated = { axes: axes?.some(Boolean) ? axes : undefined, limit };
    return {
      ...base,
      dynamicBytes,
      stated,
      blockFrom: limit ? 'bounds' : 'guess',
      blockAt: limit ? bounds?.at : undefined,
    };
  }
}

const BOUNDS = [
  '__launch_bounds__',
  'launch_bounds',
  'max_total_threads_per_threadgroup',
  'amdgpu_flat_work_group_size',
];
