/** The argument of the Run and Compile lenses. */
export interface KernelRequest {
  uri: string;
  /** The lens's line, from 1. */
  line: number;
  /** The kernels of that line: several where a macro makes them. */
  kernels: string[];
}
