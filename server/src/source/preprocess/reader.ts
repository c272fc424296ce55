import type { IncludeName, SourceFile } from '../file';
import { Lexer } from '../lexer';
import { decodeLiteral } from '../literals';
import { isSystemHeader } from '../vendor-headers';
import { ChunkWriter } from './chunk';
import { conditionHolds } from './condition';
import { Expander, type Following } from './expander';
import { currentToken, readDefinition, restOfLine, stateMacro, type Token } from './macros';
import type { Output, Preprocessor } from './preprocessor';
import { madeToken, spell } from './substitute';

const OPENS = new Set(['if', 'ifdef', 'ifndef']);
const CONTINUES = new Set(['elif', 'elifdef', 'elifndef', 'else']);

const atDirective = (lexer: Lexer) => lexer.lineStart >= 0 && lexer.is('#');

/** Reads one file: obeys its directives and expands the text between them. Malformed directives are passed over. */
export class FileReader implements Following {
  private readonly lexer: Lexer;
  private readonly writer: ChunkWriter;
  /** How many conditionals have an arm that is being read. */
  private open = 0;
  private expanding = false;

  constructor(
    private readonly unit: Preprocessor,
    private readonly file: SourceFile,
    private readonly output: Output,
  ) {
    this.lexer = new Lexer(file.joined);
    this.writer = new ChunkWriter(file);
  }

  read(): void {
    const { lexer, writer, unit } = this;
    while (lexer.next()) {
      if (lexer.kind === 'word' && unit.table.get(lexer.text)) this.expand();
      else if (atDirective(lexer)) this.directive();
      else writer.copy(lexer);
    }
    this.endChunk();
  }

  opensArguments(): boolean {
    const ahead = new Lexer(this.file.joined, this.lexer.end);
    if (!ahead.next() || !ahead.is('(')) return false;
    // A call that is still being typed must not take the rest of the file for its arguments.
    let depth = 1;
    let tokens = 0;
    for (; depth && ahead.next(); tokens++) depth += ahead.is('(') ? 1 : ahead.is(')') ? -1 : 0;
    if (depth) this.unit.expansions.spend(tokens);
    return depth === 0;
  }

  nextToken(): Token | undefined {
    while (this.lexer.next()) {
      if (!atDirective(this.lexer)) return currentToken(this.lexer);
      this.directive();
    }
    return undefined;
  }

  private expand(): void {
    const { lexer, writer, unit } = this;
    writer.keepGap(lexer);
    this.expanding = true;
    const expander = new Expander(unit.expansions, [currentToken(lexer)], this);
    for (let token = expander.next(); token; token = expander.next()) {
      writer.write(token);
      unit.count(0, 0, writer.size);
    }
    this.expanding = false;
  }

  private endChunk(): void {
    const chunk = this.writer.finish();
    if (!chunk) return;
    this.unit.count(chunk.text.length);
    this.output.chunks.push(chunk);
  }

  private directive(): void {
    const { lexer, unit } = this;
    if (!lexer.nextInLine()) return;
    const name = lexer.text;
    if (name === 'define') {
      const macro = readDefinition(lexer, this.file);
      if (!macro) return;
      unit.table.set(macro.name, macro);
      this.output.definitions.push(macro);
    } else if (name === 'include' || name === 'import' || name === 'include_next') this.include(name);
    else if (OPENS.has(name)) {
      if (this.holds(name) || this.skipArms(true)) this.open++;
    } else {
      const rest = restOfLine(lexer);
      if (name === 'undef' && rest[0]) unit.table.set(rest[0].text, undefined);
      else if (name === 'pragma') this.pragma(rest);
      else if (name === 'error') this.output.errors.push(spell(rest));
      else if (this.open && (name === 'endif' || CONTINUES.has(name))) {
        this.open--;
        if (name !== 'endif') this.skipArms(false);
      }
    }
  }

  /** Passes over dead text, up to an arm that holds (true) or past the `#endif` (false). */
  private skipArms(seeking: boolean): boolean {
    const { lexer } = this;
    let depth = 0;
    while (lexer.next()) {
      if (!atDirective(lexer) || !lexer.nextInLine()) continue;
      const name = lexer.text;
      if (OPENS.has(name)) depth++;
      else if (name === 'endif' && depth-- === 0) break;
      else if (seeking && depth === 0 && CONTINUES.has(name) && this.holds(name)) return true;
    }
    while (lexer.nextInLine());
    return false;
  }

  private holds(directive: string): boolean {
    const { table, expansions } = this.unit;
    const line = restOfLine(this.lexer);
    if (directive === 'else') return true;
    if (directive.endsWith('def')) return !!line[0] && !table.get(line[0].text) === directive.endsWith('ndef');
    const expander = new Expander(expansions, line);
    const tokens: Token[] = [];
    for (let token = expander.next(); token; token = expander.next()) {
      let answer: boolean | undefined;
      if (token.text === 'defined') answer = this.isDefined(expander);
      else if (token.text.startsWith('__has_include')) answer = this.hasInclude(expander, token.text.endsWith('next'));
      tokens.push(answer === undefined ? token : madeToken(answer ? '1' : '0', 'number', token));
    }
    return conditionHolds(tokens);
  }

  private isDefined(expander: Expander): boolean | undefined {
    let name = expander.unexpanded();
    if (name?.text === '(') {
      name = expander.unexpanded();
      if (expander.unexpanded()?.text !== ')') return undefined;
    }
    return name && !!this.unit.table.get(name.text);
  }

  private hasInclude(expander: Expander, next: boolean): boolean | undefined {
    if (expander.unexpanded()?.text !== '(') return undefined;
    const tokens: Token[] = [];
    for (let token = expander.unexpanded(); token && token.text !== ')'; token = expander.unexpanded())
      tokens.push(token);
    const name = this.headerName(tokens);
    return (
      name && (!!this.find({ ...name, next }, tokens, true) || isSystemHeader(name.name, this.unit.options.dialect))
    );
  }

  private include(directive: string): void {
    const tokens = restOfLine(this.lexer);
    const name = this.headerName(tokens);
    if (!name || this.expanding) return;
    const file = this.find({ ...name, next: directive === 'include_next' }, tokens, false);
    if (!file) return;
    this.endChunk();
    this.unit.enter(file, this.output);
    if (directive === 'import') this.unit.readOnce(file);
  }

  private headerName(written: readonly Token[]): IncludeName | undefined {
    const text = spell(written[0]?.kind === 'word' ? this.unit.expansions.expandAll(written) : written);
    const [, quoted, angled] = /^(?:"([^"]+)"|<([^>]+)>)/.exec(text) ?? [];
    const name = quoted ?? angled;
    return name === undefined ? undefined : { name, angled: quoted === undefined };
  }

  private find(name: IncludeName, written: readonly Token[], probe: boolean): SourceFile | undefined {
    const file = this.unit.options.sources.include(name, this.file.path);
    this.output.includes.push({
      ...name,
      from: this.file,
      start: written[0]!.from,
      end: written.at(-1)!.to,
      file,
      probe,
    });
    return file;
  }

  private pragma([kind, , argument]: readonly Token[]): void {
    const { table } = this.unit;
    if (kind?.text === 'once') this.unit.readOnce(this.file);
    if (argument?.kind !== 'string' || !/^(push|pop)_macro$/.test(kind!.text)) return;
    const name = decodeLiteral(argument.text);
    const key = `#pushed ${name}`;
    const pushed = table.get(key);
    if (kind!.text === 'push_macro') {
      const macro = table.get(name);
      table.set(key, stateMacro(key, `${macro?.text ?? ''}\n${pushed?.text ?? ''}`, [macro, pushed]));
    } else if (pushed?.saved) {
      table.set(name, pushed.saved[0]);
      table.set(key, pushed.saved[1]);
    }
  }
}
