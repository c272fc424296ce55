/** Ties each compiled kernel to its source, and words its resources. */
import { framesOf, type Listing } from '../assembly/listing';
import type { KernelEntry } from '../launch/kernels';
import type { CompiledKernel, Resources } from '../protocol/compile';
import type { Finding, Location } from '../protocol/findings';
import type { Target } from '../targets/architectures';
import { occupancyOf } from '../targets/occupancy';
import type { Trace } from '../trace/report';
import type { Placer } from './placement';
import { runProcess, throwIfCancelled } from './process';
import { findProgram } from './programs';
import { findCudaProgram } from './toolchains';

/** For a kernel whose block size nothing states. */
const USUAL_BLOCK = 256;

/** By name; and among overloads, by the lines that its code came from. */
export function entryOf(symbol: string, entries: readonly KernelEntry[], listing: Listing | undefined, placer: Placer) {
  const named = entries.filter(
    ({ name, hostNames }) => symbol === name || hostNames.has(symbol) || symbol.includes(`${name.length}${name}`),
  );
  const start = listing?.starts.get(symbol);
  if (named.length < 2 || start === undefined) return named[0];
  for (let at = start; at < listing!.lines.length; at++) {
    const [outermost] = framesOf(listing!.lines[at]!.origin);
    const place = outermost && placer.inProject(outermost);
    if (!place) continue;
    const around = ({ at: whole }: KernelEntry) =>
      whole.path === place.path && whole.line <= place.line && place.line <= whole.endLine;
    return named.find(around) ?? named[0];
  }
  return named[0];
}

/** Each symbol's template arguments, as `<2, float>`, where a demangler is installed. */
export async function templateArguments(kernels: [symbol: string, name: string][], signal: AbortSignal | undefined) {
  const demangler = kernels.length
    ? (findProgram('llvm-cxxfilt') ?? findProgram('c++filt') ?? findCudaProgram('cu++filt'))
    : undefined;
  const input = kernels.map(([symbol]) => `${symbol}\n`).join('');
  const output =
    demangler && (await runProcess(demangler, [], { input, timeoutMs: 20_000, signal }).catch(() => undefined));
  throwIfCancelled(signal);
  const lines = output ? output.stdout.split('\n') : [];
  return new Map(
    kernels.map(([symbol, name], index) => {
      const rest = lines[index]?.split(`${name}<`).slice(1).join(`${name}<`) ?? '';
      let depth = 1;
      const end = rest.split('').findIndex((char) => (depth += char === '<' ? 1 : char === '>' ? -1 : 0) === 0);
      return [symbol, end < 0 ? '' : `<${rest.slice(0, end).trim()}>`];
    }),
  );
}

/** `traces` are the kernel's own; the block size and dynamic shared memory are taken where they all agree. */
export function kernelOf(
  resources: Resources,
  name: string,
  entry: KernelEntry,
  at: Location,
  traces: readonly Trace[],
  target: Target,
): CompiledKernel {
  const squeezed = (text: string) => text.replace(/\s|(?<=\d)[ul]+\b/g, '');
  const exact = traces.filter(
    (trace) => squeezed(`${entry.name}<${trace.templateArguments.join()}>`) === squeezed(name),
  );
  const agreed = (of: (trace: Trace) => number | undefined) => {
    const values = new Set((exact.length ? exact : traces).map(of));
    return values.size === 1 ? [...values][0] : undefined;
  };
  const stated = agreed(({ block, blockFrom }) =>
    blockFrom === 'comment' || blockFrom === 'launch' ? block[0] * block[1] * block[2] : undefined,
  );
  // AMD's metadata gives the hardware's limit for a kernel that has no launch bounds.
  const hasBounds = entry.declaration.attributes.some((attribute) =>
    /launch_bounds|work_group_size/.test(attribute.name),
  );
  const threads = stated ?? (hasBounds ? resources.maxThreads : undefined);
  const dynamicSharedBytes = agreed((trace) => trace.dynamicSharedBytes);
  const { registers, scalarRegisters, waveSize, sharedBytes = 0 } = resources;
  const demand = {
    scalarRegisters,
    waveSize,
    sharedBytes: sharedBytes + (dynamicSharedBytes ?? 0),
    threads: threads ?? USUAL_BLOCK,
  };
  const occupancy = registers === undefined ? undefined : occupancyOf(target, { ...demand, registers });
  const dynamicSharedUnknown =
    dynamicSharedBytes === undefined && traces.some(({ shared }) => shared.some(({ dynamic }) => dynamic));
  const source = { name, sourceName: entry.name, path: at.path, line: at.line };
  return {
    ...resources,
    ...source,
    dynamicSharedBytes,
    dynamicSharedUnknown,
    occupancy,
    blockAssumed: threads === undefined,
  };
}

function bytes(count: number): string {
  return count < 1024 ? `${count} B` : `${Number((count / 1024).toFixed(1))} KB`;
}

function spillsOf({ spillBytes = 0, scalarRegisters }: Resources): string {
  return scalarRegisters === undefined
    ? `${spillBytes} bytes a thread`
    : `${spillBytes / 4} vector register${spillBytes === 4 ? '' : 's'}`;
}

/** One line, for a lens or a terminal. */
export function describeKernel(kernel: CompiledKernel): string {
  const {
    registers,
    accumulationRegisters,
    scalarRegisters,
    spillBytes,
    scalarSpills,
    sharedBytes = 0,
    occupancy,
    assembly,
  } = kernel;
  const amd = scalarRegisters !== undefined;
  const shared =
    bytes(sharedBytes + (kernel.dynamicSharedBytes ?? 0)) + (kernel.dynamicSharedUnknown ? ' + dynamic' : '');
  if (registers === undefined) return `${shared} threadgroup memory · up to ${kernel.maxThreads} threads`;
  const accumulating = accumulationRegisters ? ` (${accumulationRegisters} AGPRs)` : '';
  const parts = [
    amd ? `${registers} VGPRs${accumulating}, ${scalarRegisters} SGPRs` : `${registers} registers`,
    spillBytes ? `spills ${spillsOf(kernel)}` : scalarSpills ? `${scalarSpills} SGPRs kept in VGPRs` : 'no spills',
    `${shared} ${amd ? 'LDS' : 'shared'}`,
  ];
  if (occupancy) {
    const { waves, maxWaves, limitedBy, threads, blocks } = occupancy;
    const limit = limitedBy.length ? `, limited by ${limitedBy.join(' and ')}` : '';
    const fit = blocks ? `occupancy ${waves}/${maxWaves} ${amd ? 'waves' : 'warps'}` : 'no block fits';
    parts.push(`${fit}${kernel.blockAssumed ? ` if ${threads} threads` : ''}${limit}`);
  }
  if (assembly)
    parts.push({ safe: 'no early use', unsafe: 'EARLY USE of a load', partial: 'partly checked' }[assembly.verdict]);
  return parts.join(' · ');
}

const SPILL = /; \d+-byte (?:Folded )?Spill|\bSTL\b/;

export function spillFinding(
  kernel: CompiledKernel,
  at: Location,
  listing: Listing | undefined,
  placer: Placer,
  build: string,
): Finding[] {
  if (!kernel.spillBytes) return [];
  const starts = [...(listing?.starts.values() ?? [])];
  const start = listing?.starts.get(kernel.symbol) ?? Infinity;
  const places = new Map<number, Location>();
  for (const { text, origin } of listing?.lines.slice(
    start,
    starts.find((next) => next > start),
  ) ?? []) {
    const place = SPILL.test(text) && framesOf(origin).flatMap((frame) => placer.inProject(frame) ?? [])[0];
    if (place && places.size < 5) places.set(place.line, place);
  }
  const message =
    `With ${build}, \`${kernel.name}\` spills ${spillsOf(kernel)} to memory, at ${kernel.registers} registers a thread. ` +
    'Keep fewer values live, or let the launch bounds allow more registers.';
  const related = [...places.values()].map((place) => ({ ...place, message: 'a value is stored to memory here' }));
  return [
    { ...at, rule: 'register-spill', severity: 'warning', message, related, fixes: [], kernels: [kernel.sourceName] },
  ];
}
