/**
 * A stand-in only repeats its author's beliefs, so the Metal runner is held to Apple's own bindings. metal-cpp.json
 * lists, by class, the selectors that metal-cpp (macOS 14.2) sends. Set METAL_CPP to a copy of it to check that list too.
 */
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, test } from 'vitest';
import { ROOT } from './bench';
import known from './metal-cpp.json';

/** The runner is built against this header, and a message that it does not declare is an error there. */
function declared(): string[] {
  const header = readFileSync(join(ROOT, 'test/run/stand-ins/include/Metal/Metal.h'), 'utf8');
  return [...header.matchAll(/@(?:interface|protocol) MTL(\w+)([^]*?)@end/g)].flatMap(([, owner, body]) =>
    [...body!.matchAll(/^- (.*);/gm)].map(([, method]) => {
      const bare = method!.replace(/\(.*?\)/g, ' ').trim();
      return `${owner} ${bare.match(/\w+:/g)?.join('') ?? bare}`;
    }),
  );
}

const listed = Object.entries(known.selectors).flatMap(([owner, selectors]) =>
  selectors.map((selector) => `${owner} ${selector}`),
);

test("each selector that the runner can send is one of metal-cpp's, on the same class", () => {
  expect(declared().sort()).toEqual(listed.toSorted());
  const text = readFileSync(join(ROOT, 'server/runners/metal.m'), 'utf8');
  for (const [ours, [, value]] of Object.entries(known.numbers))
    expect(text).toMatch(new RegExp(`\\b${ours} = ${value}\\b`));

  if (!process.env.METAL_CPP) return;
  const folder = join(process.env.METAL_CPP, 'Metal');
  const headers = readdirSync(folder)
    .map((name) => readFileSync(join(folder, name), 'utf8'))
    .join('\n');
  const spelled = new Map(
    [...headers.matchAll(/DEF_SEL\((\w+),\s*"(.*?)"/g)].map(([, macro, selector]) => [macro, selector]),
  );
  const theirs = [...headers.matchAll(/_MTL_INLINE .*?MTL::(\w+)::\w+\(.*\n\{[^}]*?_MTL_PRIVATE_SEL\((\w+)\)/g)].map(
    ([, owner, macro]) => `${owner} ${spelled.get(macro)}`,
  );
  const baseOf = (owner: string) =>
    new RegExp(`class ${owner} : public NS::\\w+<${owner}, (?:MTL::)?(\\w+)>`).exec(headers)?.[1];
  const missing = listed.filter(
    (message) =>
      ![message, message.replace(/^\w+/, (owner) => baseOf(owner) ?? owner)].some((one) => theirs.includes(one)),
  );
  expect(missing).toEqual([]);
  for (const [name, value] of Object.values(known.numbers)) expect(headers).toContain(`${name} = ${value},`);
});
