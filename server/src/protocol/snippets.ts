import type { Dialect } from './findings';

/** A request with `MainloopQuery`. The answer is `Mainloops`, or null when the file's dialect has to be asked for. */
export const MAINLOOPS = 'wavelint/mainloops';

export interface MainloopQuery {
  uri: string;
  /** For a file that holds no GPU code yet. */
  dialect?: Dialect;
}

export interface Mainloop {
  /** The snippet's prefix. */
  pattern: string;
  title: string;
  description: string;
  /** The stage counts that fit the target's shared memory. Empty when the pattern has no such choice. */
  stages: { count: number; bytes: number; usual: boolean }[];
}

export interface Mainloops {
  /** Absent when nobody named a target, and every pattern of the dialect is offered. */
  target?: string;
  patterns: Mainloop[];
}

/** A request with `MainloopChoice`; the answer is a `MainloopEdit`. */
export const EXPAND_MAINLOOP = 'wavelint/expandMainloop';

/** Lines and characters count from 0, as in the protocol. */
export interface Point {
  line: number;
  character: number;
}

export interface MainloopChoice extends MainloopQuery {
  pattern: string;
  stages?: number;
  position: Point;
}

/** Both positions are those of the unedited file. */
export interface MainloopEdit {
  position: Point;
  /** In the snippet syntax. */
  snippet: string;
  /** Plain text for further up: the includes and functions that the snippet needs and the file lacks. */
  preamble?: { position: Point; text: string };
}

/** A request with no parameters; the answer is a `Starter` for each shipped kernel. */
export const STARTERS = 'wavelint/starters';

export interface Starter {
  /** Under kernels/, such as `cuda/gemm_ring.cu`. */
  path: string;
  dialect: Dialect;
  title: string;
  description: string;
  text: string;
}
