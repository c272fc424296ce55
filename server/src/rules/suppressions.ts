/** The comments that turn rules off for a line or a file. */
import type { Finding, Fix } from '../protocol/findings';
import { insertion, Lines } from './edits';

type Reported = Pick<Finding, 'rule' | 'path' | 'line' | 'endLine'>;
export type Suppressed = (finding: Reported) => boolean;

// Literals are matched too, so that a comment's spelling inside one does not count.
const COMMENT_OR_LITERAL = /\/\/[^\r\n]*|\/\*[^]*?\*\/|"(?:\\.|[^"\\\r\n])*"|'(?:\\.|[^'\\\r\n])'/g;
const DIRECTIVE = /^\/[/*][\s*/!]*wavelint-disable-(line|next-line|file)(?![\w-])([^\r\n]*?)(?=\s--|\*\/|[\r\n]|$)/;

export function readSuppressions(text: string): Suppressed {
  if (!text.includes('wavelint-disable-')) return () => false;
  const lines = new Lines(text);
  const directives = [...text.matchAll(COMMENT_OR_LITERAL)].flatMap(({ 0: comment, index }) => {
    const [, scope, names] = DIRECTIVE.exec(comment) ?? [];
    if (!scope) return [];
    let line = lines.position(scope === 'line' ? index : index + comment.length).line;
    // Several directives, or a directive and its explanation, may stand above one statement.
    if (scope === 'next-line') while (/^\s*\/\//.test(lines.line(++line)));
    return [{ line: scope === 'file' ? undefined : line, rules: names?.match(/[^\s,]+/g) ?? undefined }];
  });
  return (finding) =>
    directives.some(
      ({ line, rules }) =>
        (line === undefined || (line >= finding.line && line <= finding.endLine)) &&
        (rules?.includes(finding.rule) ?? true),
    );
}

export function disableForLine({ rule, path, line }: Reported, text: string): Fix {
  const lines = new Lines(text);
  const indent = lines.indent(line);
  // A line comment would end the macro that this line continues.
  const edit =
    lines.logicalStart(line) < line
      ? insertion(path, line, indent.length + 1, `/* wavelint-disable-line ${rule} */ `)
      : insertion(path, line, 1, `${indent}// wavelint-disable-next-line ${rule}${lines.newline}`);
  return { title: `Disable ${rule} for this line`, safe: false, edits: [edit] };
}

export function disableForFile({ rule, path }: Reported, text: string): Fix {
  const column = text.startsWith('\uFEFF') ? 2 : 1;
  const edit = insertion(path, 1, column, `// wavelint-disable-file ${rule}${new Lines(text).newline}`);
  return { title: `Disable ${rule} for this file`, safe: false, edits: [edit] };
}
