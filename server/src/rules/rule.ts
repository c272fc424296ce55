import type { Dialect, Fix, Location, Related, Severity } from '../protocol/findings';
import type { Subject } from './subject';

/** A finding before it is merged with the others of the same fault. */
export interface Draft {
  at: Location;
  message: string;
  /** Where it differs from the rule's. */
  severity?: Severity;
  related?: Related[];
  /** What the finding rests on. Any guess makes an error a warning. */
  guesses?: readonly string[];
  kernel?: string;
  templateArguments?: string[];
  mayHang?: boolean;
  /** Drafts that share a cause are one fault, whichever rules they come from. */
  causes?: string[];
  /** Alternatives, best first. Called only for the draft that is reported. */
  fixes?(): (Fix | undefined)[];
}

export interface Example {
  target: string;
  /** Lines that start with `-` are in the faulty version only, and those that start with `+` in the correct one. */
  code: string;
}

/** Markdown. */
export interface Page {
  what: string;
  why: string;
  fix: string;
  examples: Example[];
}

export interface Rule {
  id: string;
  /** The highest that it reports by default. */
  severity: Severity;
  summary: string;
  dialects: readonly Dialect[];
  page: Page;
  /** Absent for findings that other parts of Wavelint make, such as the compiler's. */
  check?(subject: Subject): Iterable<Draft>;
}

export const EVERY_DIALECT: readonly Dialect[] = ['cuda', 'hip', 'metal'];
