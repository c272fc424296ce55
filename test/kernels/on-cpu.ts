/** Builds a Metal kernel against the stand-in headers, and runs it and its reference under ThreadSanitizer. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runProcess } from '../../server/src/compile/process';
import { withScratch } from '../../server/src/compile/scratch';
import { evaluateCount, spell } from '../../server/src/launch/evaluate';
import { geometryOf, kernelsIn, scopeWith } from './launches';

/** No macro can make a threadgroup array static. */
const forHost = (text) => text.replace(/^( +)threadgroup (?=\w+ \w+\[)/gm, '$1static ');

function caseOf({ kernel, reference }, sizes) {
  const scope = scopeWith(kernel.comment, sizes);
  const buffers = kernel.comment.buffers.map(({ name: { text: name }, shape, role }, seed) => {
    const { type } = kernel.parameters.find((parameter) => parameter.name === name);
    const count = shape.reduce((product, extent) => product * evaluateCount(extent, scope), 1);
    const fill = { out: 'POISON', scratch: 'ZEROS' }[role] ?? 'RANDOM';
    return { name, role, count, make: `stand_in::buffer<${type}>(${count}, stand_in::${fill}, ${seed})` };
  });
  const launch = (how, { name, comment, parameters }, suffix) => {
    const { grid, block } = geometryOf(comment, scope);
    const values = parameters.map(({ name, pointer, attribute }) => {
      if (pointer) return name + suffix;
      return scope.sizes.has(name) ? spell(scope.sizes.get(name)) : `stand_in::${attribute}()`;
    });
    return `stand_in::${how}({${grid}}, {${block}}, [&] { ${name}(${values}); });`;
  };
  const output = buffers.find(({ role }) => role.endsWith('out'));
  const counters = buffers.filter(({ role }) => role === 'scratch');
  return `{
    ${buffers.map(({ name, make }) => `auto *${name} = ${make}, *${name}_again = ${make};`).join('\n')}
    ${launch('launch', kernel, '')}
    ${launch('launch_in_turn', reference, '_again')}
    stand_in::compare(${output.name}, ${output.name}_again, ${output.count});
    ${counters.map(({ name, count }) => `for (int i = 0; i < ${count}; i++) printf(" %u", ${name}[i]);`).join('\n')}
    puts("");
  }`;
}

/** For each size: the worst relative error, the share of the output left unwritten, and the scratch counters. */
export function runOnCpu(clang, text, sizes) {
  const kernels = kernelsIn(text);
  return withScratch(async (folder) => {
    const [source, program] = [join(folder, 'kernel.cpp'), join(folder, 'kernel')];
    writeFileSync(
      source,
      `${forHost(text)}\nint main() {\n${sizes.map((one) => caseOf(kernels, one)).join('\n')}\n}\n`,
    );
    const options = ['-std=c++20', '-O1', '-fsanitize=thread', '-fno-strict-aliasing', '-Wno-unknown-attributes'];
    const built = await runProcess(clang, [...options, '-I', join(__dirname, 'stand-ins'), source, '-o', program], {
      timeoutMs: 120_000,
    });
    if (built.code !== 0) throw new Error(built.stderr);

    const env = { TSAN_OPTIONS: 'halt_on_error=1 symbolize=0 atexit_sleep_ms=0' };
    const { code, stdout, stderr } = await runProcess(program, [], { timeoutMs: 120_000, env });
    const race = stderr.includes('ThreadSanitizer: data race');
    if (code !== 0 && !race) throw new Error(stderr);
    const results = [...stdout.matchAll(/^error (\S+) missing (\S+)(.*)/gm)].map(([, error, missing, counters]) => ({
      error: Number(error),
      missing: Number(missing),
      counters: counters.split(' ').slice(1).map(Number),
    }));
    return { race, results };
  });
}
