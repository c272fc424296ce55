import type { Location } from '../protocol/findings';
import type { SourceFile } from './file';

/** The comments that end on the line before `line`, as typed, back to the first blank line or line of code. */
export function commentAboveLine(file: SourceFile, line: number): { text: string; location: Location } | undefined {
  const { lineStarts, text } = file;
  const lineAt = (number: number) => text.slice(lineStarts[number - 1], lineStarts[number]);
  let first = line;
  while (first > 1) {
    let above = first - 1;
    const content = lineAt(above).trim();
    if (!content.startsWith('//')) {
      if (!content.endsWith('*/')) break;
      while (above > 1 && !lineAt(above).includes('/*')) above--;
      if (!lineAt(above).trimStart().startsWith('/*')) break;
    }
    first = above;
  }
  if (first === line) return undefined;
  const lines = text.slice(lineStarts[first - 1], lineStarts[line - 1]).trimEnd();
  const end = lineStarts[first - 1]! + lines.length;
  const comment = lines.trimStart();
  return { text: comment.replace(/\r(?!\n)/g, '\n'), location: file.locateInText(end - comment.length, end) };
}
