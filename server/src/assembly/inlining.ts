/** Which call each stretch of AMD assembly was inlined from, read from the commented DWARF 4 that clang prints. */
import type { Origin } from './listing';

interface InlinedCall {
  ranges: [from: string, to: string][];
  file: number;
  line: number;
  column: number;
}

const ENTRY =
  /^\t\.\w+\t(\S+) +; (?:Abbrev .* DW_TAG_(\w+)|DW_AT_(low_pc|high_pc|ranges|call_file|call_line|call_column))\r?$/gm;

function rangeLists(text: string): Map<string, [string, string][]> {
  const lists = new Map<string, [string, string][]>();
  for (const list of text.matchAll(/^(\.Ldebug_ranges\d+):\r?\n((?:\t\.quad\t.*\r?\n)*)/gm)) {
    const labels = [...list[2]!.matchAll(/\.quad\t([^\s-]*)/g)].map((row) => row[1]!);
    const pairs = labels.flatMap((label, at): [string, string][] => (at % 2 ? [[labels[at - 1]!, label]] : []));
    lists.set(list[1]!, pairs);
  }
  return lists;
}

/** Each before the calls inside it. */
function inlinedCalls(text: string): InlinedCall[] {
  const debug = text.slice(Math.max(0, text.indexOf('\t.section\t.debug_info')));
  const lists = rangeLists(debug);
  const calls: InlinedCall[] = [];
  let call: InlinedCall | undefined;
  let low = '';
  for (const [, value = '', tag, attribute] of debug.matchAll(ENTRY)) {
    if (tag) {
      call = tag === 'inlined_subroutine' ? { ranges: [], file: 0, line: 0, column: 0 } : undefined;
      if (call) calls.push(call);
    } else if (!call) continue;
    else if (attribute === 'low_pc') low = value;
    else if (attribute === 'high_pc') call.ranges = [[low, value.split('-')[0]!]];
    else if (attribute === 'ranges') call.ranges = lists.get(value) ?? [];
    else call[attribute!.slice('call_'.length) as 'file' | 'line' | 'column'] = Number(value) || 0;
  }
  return calls;
}

/** The innermost inlined call around each line of a listing, given the line that follows each label. */
export function callersOf(
  text: string,
  labels: ReadonlyMap<string, number>,
  files: ReadonlyMap<number, string>,
  lines: number,
): (Origin | undefined)[] {
  const callers = Array.from<Origin | undefined>({ length: lines });
  for (const { ranges, file, line, column } of inlinedCalls(text)) {
    let origin: Origin | undefined;
    for (const [from, to] of ranges) {
      const start = labels.get(from);
      const end = labels.get(to);
      if (start === undefined || end === undefined || start >= end) continue;
      origin ??= { file: files.get(file) ?? '', line, column, caller: callers[start] };
      callers.fill(origin, start, end);
    }
  }
  return callers;
}
