/** The marked regions of a shipped kernel. They run from `// snippet: NAME` to `// end snippet`, and may nest. */

const MARK = /^\s*\/\/ (?:snippet: (\w+)|end snippet)$/;

export function withoutMarks(text: string): string {
  return text
    .split(/\r?\n/)
    .filter((line) => !MARK.test(line))
    .join('\n');
}

/** The lines of each region by its name, without the marks and without the indentation of its opening mark. */
export function regionsOf(text: string): Map<string, string[]> {
  const regions = new Map<string, string[]>();
  const open: { name: string; indent: RegExp; lines: string[] }[] = [];
  for (const line of text.split(/\r?\n/)) {
    const mark = MARK.exec(line);
    if (!mark) {
      for (const { indent, lines } of open) lines.push(line.replace(indent, ''));
    } else if (mark[1]) {
      open.push({ name: mark[1], indent: new RegExp(`^ {0,${line.indexOf('/')}}`), lines: [] });
    } else {
      const region = open.pop();
      if (!region) throw new Error('`// end snippet` closes no region');
      if (regions.has(region.name)) throw new Error(`Two regions are called \`${region.name}\``);
      regions.set(region.name, region.lines);
    }
  }
  if (open[0]) throw new Error(`The region \`${open[0].name}\` has no \`// end snippet\``);
  return regions;
}
