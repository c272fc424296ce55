import { LIMITS, LimitError, tooDeep } from '../limits';
import type { Macro, MacroTable, Token } from './macros';
import { substitute } from './substitute';

/** The text after a macro's name, from which its arguments may come. */
export interface Following {
  /** Whether a `(` comes next, and is closed somewhere. Consumes nothing. */
  opensArguments(): boolean;
  nextToken(): Token | undefined;
}

/** What every expansion in a unit shares. */
export class Expansions {
  /** Macros whose bodies are being read, and which therefore do not expand. */
  readonly active = new Set<string>();
  spent = 0;
  depth = 0;

  constructor(
    readonly table: MacroTable,
    /** The value of `__LINE__` and its like; undefined for an ordinary macro. */
    readonly computed: (name: Token) => Token | undefined,
  ) {}

  readonly spend = (tokens: number): void => {
    this.spent += tokens;
    if (this.spent > LIMITS.macroTokens)
      throw new LimitError(`its macros expand to more than ${LIMITS.macroTokens.toLocaleString('en-US')} tokens`);
  };

  expandAll(tokens: readonly Token[]): readonly Token[] {
    if (!tokens.some((token) => token.kind === 'word' && this.table.get(token.text))) return tokens;
    if (++this.depth > LIMITS.nesting) throw tooDeep('macro calls');
    const expander = new Expander(this, tokens);
    const result: Token[] = [];
    for (let token = expander.next(); token; token = expander.next()) result.push(token);
    this.depth--;
    return result;
  }
}

interface Context {
  readonly tokens: readonly Token[];
  index: number;
  readonly macro: Macro | undefined;
}

/** Expands a list of tokens, reading past its end only for the arguments of a macro. */
export class Expander {
  private readonly contexts: Context[];
  /** The white space before a macro's name goes to whatever comes out first. */
  private space: boolean | undefined;

  constructor(
    private readonly shared: Expansions,
    tokens: readonly Token[],
    private readonly following?: Following,
  ) {
    this.contexts = [{ tokens, index: 0, macro: undefined }];
  }

  next(): Token | undefined {
    for (let token = this.unexpanded(); token; token = this.unexpanded()) {
      const macro = token.kind === 'word' && !token.painted ? this.shared.table.get(token.text) : undefined;
      if (!macro) return token;
      const computed = this.shared.computed(token);
      if (computed) return computed;
      if (!this.enter(macro, token)) return token;
    }
    return undefined;
  }

  /** The next token as it is, for the operands of `defined` and `__has_include`. */
  unexpanded(): Token | undefined {
    const context = this.current();
    if (!context) return undefined;
    let token = context.tokens[context.index++]!;
    if (this.space !== undefined && this.space !== token.space) token = { ...token, space: this.space };
    this.space = undefined;
    if (token.kind === 'word' && !token.painted && this.shared.active.has(token.text))
      return { ...token, painted: true };
    return token;
  }

  /** A macro stays active until a token past its end is asked for. */
  private current(): Context | undefined {
    for (let context = this.contexts.at(-1); context; context = this.contexts.at(-1)) {
      if (context.index < context.tokens.length) return context;
      this.contexts.pop();
      if (context.macro) this.shared.active.delete(context.macro.name);
    }
    return undefined;
  }

  private enter(macro: Macro, name: Token): boolean {
    let args: Token[][] = [];
    let { from, to } = name;
    if (macro.parameters) {
      const context = this.current();
      if (!(context ? context.tokens[context.index]!.text === '(' : this.following?.opensArguments())) return false;
      const written = this.readBrackets();
      const split = splitArguments(macro, written);
      if (!split) {
        this.contexts.push({ tokens: written, index: 0, macro: undefined });
        return false;
      }
      args = split;
      from = Math.min(from, written.at(-1)!.from);
      to = Math.max(to, written.at(-1)!.to);
    }
    const done: (readonly Token[] | undefined)[] = [];
    const expanded = (index: number) => (done[index] ??= this.shared.expandAll(args[index] ?? []));
    const tokens = substitute({ macro, args, from, to, expanded, spend: this.shared.spend });
    this.shared.spend(1);
    this.shared.active.add(macro.name);
    this.contexts.push({ tokens, index: 0, macro });
    this.space = tokens.length || name.space ? name.space : undefined;
    return true;
  }

  private readBrackets(): Token[] {
    const tokens: Token[] = [];
    let depth = 0;
    do {
      const token = this.unexpanded() ?? this.following?.nextToken();
      if (!token) break;
      tokens.push(token);
      if (token.text === '(') depth++;
      else if (token.text === ')') depth--;
    } while (depth);
    this.shared.spend(tokens.length);
    return tokens;
  }
}

/** Undefined when the brackets are not closed, or hold the wrong number of arguments. */
function splitArguments({ parameters = [], variadic }: Macro, written: readonly Token[]): Token[][] | undefined {
  const args: Token[][] = [[]];
  let depth = 0;
  for (const token of written) {
    if (token.text === '(' && depth++ === 0) continue;
    if (token.text === ')' && --depth === 0) continue;
    if (token.text === ',' && depth === 1 && !(variadic && args.length === parameters.length)) args.push([]);
    else args.at(-1)!.push(token);
  }
  const short = variadic && args.length === parameters.length - 1;
  const none = !parameters.length && args.length === 1 && !args[0]!.length;
  return depth === 0 && (none || short || args.length === parameters.length) ? args : undefined;
}
