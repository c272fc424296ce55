import type { Dialect } from '../../protocol/findings';
import type { IncludeName, SourceFile, Sources } from '../file';
import { LIMITS, LimitError } from '../limits';
import type { Chunk } from './chunk';
import { Expansions } from './expander';
import { MacroTable, stateMacro, type Macro, type MacroUse, type Token } from './macros';
import { FileReader } from './reader';
import { madeToken } from './substitute';

export interface Include extends IncludeName {
  readonly from: SourceFile;
  /** Where the name stands in `from`. */
  readonly start: number;
  readonly end: number;
  readonly file: SourceFile | undefined;
  /** Only asked after, by `__has_include`. */
  readonly probe: boolean;
}

/** What reading a file, with all that it includes, gave. */
export interface Output {
  readonly chunks: Chunk[];
  readonly includes: Include[];
  readonly definitions: Macro[];
  /** The text of each `#error` that was reached. */
  readonly errors: string[];
}

export interface Preprocessed extends Output {
  /** The macros as they stand at the end. */
  readonly macros: ReadonlyMap<string, Macro | undefined>;
}

export interface PreprocessOptions {
  dialect: Dialect;
  predefined: ReadonlyMap<string, Macro>;
  sources: Sources;
  /** Headers read before the file, as with `-include`. */
  forced?: readonly SourceFile[];
}

interface CachedHeader extends Output, MacroUse {
  readonly dialect: Dialect;
  /** What reading it counted against the limits, so that a cached header costs the same. */
  readonly tokens: number;
  readonly depth: number;
}

/** A header reads differently under different macros; these are its latest readings, newest first. */
const headers = new WeakMap<SourceFile, CachedHeader[]>();
const READINGS_KEPT = 8;

const emptyOutput = (): Output => ({ chunks: [], includes: [], definitions: [], errors: [] });

export function preprocess(file: SourceFile, options: PreprocessOptions): Preprocessed {
  const preprocessor = new Preprocessor(file, options);
  const output = emptyOutput();
  for (const header of options.forced ?? []) preprocessor.enter(header, output);
  new FileReader(preprocessor, file, output).read();
  return { ...output, macros: preprocessor.table.macros };
}

/** The state that the files of one unit share: macros, limits, and the way from one file into the next. */
export class Preprocessor {
  readonly table: MacroTable;
  readonly expansions: Expansions;
  private depth = 0;
  private deepest = 0;
  private size = 0;
  private includes = 0;

  constructor(
    private file: SourceFile,
    readonly options: PreprocessOptions,
  ) {
    this.table = new MacroTable(options.predefined);
    this.expansions = new Expansions(this.table, (name) => this.computed(name));
  }

  /** Adds a header's text to `output`, from the cache if nothing that it depends on has changed. */
  enter(file: SourceFile, output: Output): void {
    this.count(0, 1);
    if (this.table.get(onceKey(file))) return;
    const readings = headers.get(file) ?? [];
    let header = readings.find((reading) => this.isCurrent(reading));
    if (header) {
      this.expansions.spend(header.tokens);
      this.reach(this.depth + header.depth);
      const size = header.chunks.reduce((sum, chunk) => sum + chunk.text.length, 0);
      this.count(size, header.includes.filter((include) => include.file && !include.probe).length);
    } else header = this.readHeader(file);
    if (readings[0] !== header)
      headers.set(file, [header, ...readings.filter((other) => other !== header)].slice(0, READINGS_KEPT));
    this.table.replay(header);
    for (const chunk of header.chunks) output.chunks.push(chunk);
    for (const include of header.includes) output.includes.push(include);
    for (const macro of header.definitions) output.definitions.push(macro);
    for (const error of header.errors) output.errors.push(error);
  }

  readOnce(file: SourceFile): void {
    this.table.set(onceKey(file), stateMacro(onceKey(file), 'once'));
  }

  /** Counts characters and includes against the limits; `pending` characters are only checked. */
  count(size: number, includes = 0, pending = 0): void {
    if ((this.size += size) + pending > LIMITS.unitSize)
      throw new LimitError(`with its includes and macros it comes to more than ${LIMITS.unitSize >> 20} MB`);
    if ((this.includes += includes) > LIMITS.includes)
      throw new LimitError(`it includes files more than ${LIMITS.includes.toLocaleString('en-US')} times`);
  }

  private isCurrent(header: CachedHeader): boolean {
    const { dialect, sources } = this.options;
    return (
      header.dialect === dialect &&
      this.table.matches(header) &&
      header.includes.every((include) => sources.include(include, include.from.path) === include.file)
    );
  }

  private readHeader(file: SourceFile): CachedHeader {
    const { table, expansions, deepest, file: includer } = this;
    const { spent } = expansions;
    const outer = table.use;
    const use: MacroUse = { reads: new Map(), writes: new Map() };
    const output = emptyOutput();
    table.use = use;
    this.file = file;
    this.deepest = 0;
    this.reach(++this.depth);
    new FileReader(this, file, output).read();
    const depth = this.deepest - --this.depth;
    this.reach(deepest);
    this.file = includer;
    table.use = outer;
    return { ...output, ...use, dialect: this.options.dialect, tokens: expansions.spent - spent, depth };
  }

  private reach(depth: number): void {
    if (depth > LIMITS.includeDepth)
      throw new LimitError(`its includes are nested more than ${LIMITS.includeDepth} deep`);
    this.deepest = Math.max(this.deepest, depth);
  }

  private computed(name: Token): Token | undefined {
    const number = (value: number) => madeToken(String(value), 'number', name, name.space);
    switch (name.text) {
      case '__LINE__':
        return number(this.file.locate(name.to - 1, name.to).line);
      case '__FILE__':
        return madeToken(JSON.stringify(this.file.path), 'string', name, name.space);
      case '__COUNTER__': {
        const count = Number(this.table.get('#counter')?.text ?? 0);
        this.table.set('#counter', stateMacro('#counter', String(count + 1)));
        return number(count);
      }
    }
    return undefined;
  }
}

function onceKey(file: SourceFile): string {
  return `#once ${file.identity}`;
}
