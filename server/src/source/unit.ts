import type { Location } from '../protocol/findings';
import type { Target } from '../targets/architectures';
import type { Declaration, Span } from './syntax';

/** One file with all that it includes, preprocessed for one target and parsed. */
export interface Unit {
  /** The file that findings are wanted for. A header may have been read through an includer. */
  readonly path: string;
  readonly target: Target;
  /** Of every file, in order. A declaration whose preprocessed text did not change is the same object after an edit. */
  readonly declarations: readonly Declaration[];
  /** Quoted includes that were not found. */
  readonly missingIncludes: readonly string[];
  /** Where a span stands in the files. Text from a macro's body stands at the outermost use of the macro. */
  locate(span: Span): Location;
  /** Where a span was typed, inside a `#define` if need be; undefined when it is not one run of one file. */
  spelling(span: Span): Location | undefined;
  /** The file of a span, without the cost of finding its line. */
  pathOf(span: Span): string;
  /** The text of one of the unit's files, as it was read. */
  fileText(path: string): string;
  /** The comments directly above a span, with no blank line between; above the macro's use for a macro-made one. */
  commentAbove(span: Span): { text: string; location: Location } | undefined;
}

/** The preprocessed text of a span. */
export function textOf(span: Span): string {
  return span.piece.text.slice(span.start, span.end);
}
