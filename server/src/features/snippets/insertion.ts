/** Fits a snippet to a file: the form for the place, the stage count, and what must be added above it. */
import type { Target } from '../../targets/architectures';
import { cursorAt } from '../cursor';
import { snippetsFor, stagesFor } from './catalog';
import { escapeSnippet, type Snippet } from './format';
import { placeAt, squeeze, type Place } from './place';

export interface Insertion {
  offset: number;
  /** In the snippet syntax. */
  snippet: string;
  preamble?: { offset: number; text: string };
}

/** A declaration up to its body. Where the file has the same one, it has this function, perhaps edited since. */
function signature(lines: string[]): string {
  const code = lines.filter((line) => !line.startsWith('//')).join('');
  return squeeze(code).replace(/([{;]).*/, '$1');
}

function paragraphs(texts: string[]): string {
  return texts.map((text) => `${text}\n\n`).join('');
}

function fit(snippet: Snippet, squeezed: string, offset: number, place: Place): Insertion | undefined {
  const lines = { function: snippet.inFunction, file: snippet.inFile, other: undefined }[place.scope];
  if (!lines) return undefined;
  const includes = snippet.includes.filter((line) => !place.included.has(squeeze(line))).map((line) => `${line}\n`);
  const support = snippet.support.filter((one) => !squeezed.includes(signature(one))).map((one) => one.join('\n'));

  if (place.scope === 'function') {
    const text = includes.join('') + support.map((one) => `\n${one}\n`).join('');
    return { offset, snippet: lines.join('\n'), preamble: text ? { offset: place.preamble, text } : undefined };
  }
  const body = escapeSnippet(paragraphs(support)) + lines.join('\n');
  if (includes.length === 0) return { offset, snippet: body };
  // Two edits of one completion must not touch.
  if (place.preamble === offset) return { offset, snippet: `${includes.join('')}\n${body}` };
  return { offset, snippet: body, preamble: { offset: place.preamble, text: includes.join('') } };
}

/** The snippets that may replace the word which runs from `start` to `offset`. */
export function snippetCompletions(text: string, start: number, offset: number, target: Target) {
  const typed = text.slice(start, offset).toLowerCase();
  const candidates = snippetsFor(target).filter(({ prefix }) => prefix.startsWith(typed));
  // Each is a run of statements or of declarations, so it begins a line.
  if (candidates.length === 0 || text.slice(lineStart(text, start), start).trim() !== '') return [];
  const place = placeAt(text, start);
  const squeezed = squeeze(text);
  return candidates.flatMap((snippet) => {
    const insertion = fit(snippet, squeezed, start, place);
    return insertion ? [{ snippet, insertion }] : [];
  });
}

function lineStart(text: string, offset: number): number {
  return offset === 0 ? 0 : text.lastIndexOf('\n', offset - 1) + 1;
}

/** A mainloop for the line at `offset`, or for a new line below it if that one is in use. Throws a message for users. */
export function mainloopAt(text: string, offset: number, target: Target, pattern: string, stages?: number): Insertion {
  const snippet = snippetsFor(target).find(({ prefix, mainloop }) => mainloop && prefix === pattern);
  if (!snippet) throw new Error(`There is no mainloop called \`${pattern}\` for ${target.name}.`);
  const counts = stagesFor(snippet, target).map(({ count }) => count);
  if (stages !== undefined && !counts.includes(stages)) {
    const choice = counts.length > 0 ? `takes ${counts.join(', ')} stages on ${target.name}` : 'has a fixed depth';
    throw new Error(`\`${pattern}\` ${choice}, so it cannot have ${stages}.`);
  }

  const start = lineStart(text, offset);
  const line = /^[^\r\n]*/.exec(text.slice(start))![0];
  const end = start + line.length;
  const used = line.trim() !== '';
  // A new line ends a line comment, but not a block comment.
  const [below, at] = used ? [`${text.slice(0, end)}\n`, end + 1] : [text, end];
  const place = placeAt(below, at);
  const insertion = cursorAt(below, at).within === 'code' && fit(snippet, squeeze(text), at, place);
  if (!insertion) throw new Error('Put the cursor among the statements of a kernel, or between declarations.');

  let body = insertion.snippet;
  if (snippet.stages && stages !== undefined) {
    const { stop, usual } = snippet.stages;
    body = body.replaceAll(`\${${stop}:${usual}}`, `\${${stop}:${stages}}`);
  }
  // The editor repeats the indentation of the line that a snippet starts on, and an empty line has none.
  const above = text.slice(0, end).trimEnd();
  const inherited = line === '' ? /^[ \t]*/.exec(above.slice(lineStart(above, above.length)))![0] : '';
  const deeper = (used || line === '') && above.endsWith('{') ? '  ' : '';
  if (place.scope === 'function') body = body.replace(/^(?=.)/gm, inherited + deeper);
  return { offset: end, snippet: used ? `\n${body}` : body, preamble: insertion.preamble };
}
