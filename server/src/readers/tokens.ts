import { Unsupported } from '../ir/ir';

/** A cursor over tokens. Past the end it gives empty ones. */
export class Tokens {
  constructor(
    readonly all: readonly string[],
    public at = 0,
  ) {}

  get done(): boolean {
    return this.at >= this.all.length;
  }

  peek(ahead = 0): string {
    return this.all[this.at + ahead] ?? '';
  }

  next(): string {
    return this.all[this.at++] ?? '';
  }

  take(token: string): boolean {
    const found = this.peek() === token;
    if (found) this.at++;
    return found;
  }

  expect(token: string): void {
    if (!this.take(token)) throw new Unsupported();
  }

  /** Items with commas between them, up to and past `close`. */
  list<Item>(close: string, item: () => Item): Item[] {
    const items: Item[] = [];
    while (!this.take(close)) {
      if (items.length > 0) this.expect(',');
      if (this.done) throw new Unsupported();
      items.push(item());
    }
    return items;
  }

  /** The tokens before the first of `ends` that is in no bracket. */
  until(...ends: string[]): string[] {
    const start = this.at;
    for (let depth = 0; !this.done && (depth > 0 || !ends.includes(this.peek())); this.at++) {
      const token = this.peek();
      if (token === '(' || token === '[' || token === '{') depth++;
      else if (token === ')' || token === ']' || token === '}') depth--;
    }
    return this.all.slice(start, this.at);
  }
}
