/** Deletes the compiler's waits one at a time. Which are needed is judged from the text, by code that shares nothing with the check. */
import type { AmdFunction } from '../../server/src/assembly/amd-listing';
import { checkFunction } from '../../server/src/assembly/check';
import type { AmdFamily } from '../../server/src/targets/architectures';

const WAIT = /^\ts_wait(?:cnt |_(?:load|ds|km)cnt)/;

function registers(text: string): string[] {
  return [...text.matchAll(/\b([vs])(?:(\d+)\b(?!\.)|\[(\d+):(\d+)\])/g)].flatMap(
    ([, file, one, first = one, last = one]) =>
      Array.from({ length: Number(last) - Number(first) + 1 }, (_, at) => `${file}${Number(first) + at}`),
  );
}

/** The next instruction reads what a load of the same basic block fills, and no other wait lies between. */
function plainlyNeeded(texts: string[], wait: number): boolean {
  const user = texts[wait + 1] ?? '';
  if (!/^\t[vs]_/.test(user) || /::|op_sel|v_pk_mov|64_[iu]32/.test(user)) return false;
  const read = registers(user.split(',').slice(1).join(',').replace(/;.*/, ''));
  for (let at = wait - 1; at >= 0 && /^\t(?!s_wait|s_c?branch|s_swappc)/.test(texts[at]!); at--) {
    const loaded = /^\t(?:(?:global|flat|scratch|buffer|s)_load|ds_(?:read|load))(?!\w*d16)\w* ([^,]+),/.exec(
      texts[at]!,
    )?.[1];
    if (!loaded || !registers(loaded).some((name) => read.includes(name))) continue;
    const counter = texts[at]!.startsWith('\tds')
      ? /lgkm|dscnt/
      : texts[at]!.startsWith('\ts_')
        ? /lgkm|kmcnt/
        : /vmcnt|loadcnt/;
    return counter.test(texts[wait]!);
  }
  return false;
}

export function deleteEachWait(compiled: AmdFunction, family: AmdFamily, onlyNeeded = false) {
  const texts = compiled.lines.map(({ text }) => text);
  return texts.flatMap((text, at) => {
    const needed = WAIT.test(text) && plainlyNeeded(texts, at);
    if (onlyNeeded ? !needed : !WAIT.test(text)) return [];
    const caught = checkFunction({ ...compiled, lines: compiled.lines.toSpliced(at, 1) }, family).touches.some(
      ({ likelihood }) => likelihood !== 'unlikely',
    );
    return [{ where: `${compiled.symbol}:${compiled.lines[at]!.rawLine}`, needed, caught }];
  });
}
