/** The fewest insertions, deletions, replacements and swaps of neighbours that turn `a` into `b`. */
function distance(a: string, b: string): number {
  let older: number[] = [];
  let above = Array.from({ length: b.length + 1 }, (_, j) => j);
  for (let i = 1; i <= a.length; i++) {
    const row = [i];
    for (let j = 1; j <= b.length; j++) {
      const swapped = a[i - 1] === b[j - 2] && a[i - 2] === b[j - 1] ? older[j - 2] : undefined;
      const replaced = (above[j - 1] ?? 0) + (a[i - 1] === b[j - 1] ? 0 : 1);
      row.push(Math.min(replaced, (above[j] ?? 0) + 1, (row[j - 1] ?? 0) + 1, (swapped ?? Infinity) + 1));
    }
    [older, above] = [above, row];
  }
  return above[b.length] ?? 0;
}

/** The known name that `typed` is at most `slips` away from. */
export function nearest(typed: string, known: Iterable<string>, slips = typed.length > 2 ? 1 : 0): string | undefined {
  const lower = typed.toLowerCase();
  return [...known].find(
    (name) => Math.abs(name.length - typed.length) <= slips && distance(lower, name.toLowerCase()) <= slips,
  );
}

/** A sentence to append to a message, or nothing. */
export function suggestion(typed: string, known: Iterable<string>): string {
  const name = nearest(typed, known);
  return name === undefined ? '' : ` Did you mean \`${name}\`?`;
}
