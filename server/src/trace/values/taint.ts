/** What an integer was computed from. Interned, so that joining two costs one lookup. */

export const Mark = {
  /** A lane or thread id. */
  LANE: 1,
  /** The block's position in the grid. */
  GRID: 2,
  BLOCK_SIZE: 4,
  /** Not known to the compiler: an input, or a value read from memory. */
  RUN_TIME: 8,
  /** A template parameter whose argument is unknown or guessed, or anything else that has no meaning in view. */
  TEMPLATE: 16,
  /** The second or third component of the thread's position. */
  HIGH_DIMENSION: 32,
  /** A variable that has been assigned to, so a loop's next pass may see another value. */
  CHANGING: 64,
  /** A thread's id times an input, so that sampled strides decide which threads meet. */
  STRIDED: 128,
  /** An address with an index from the data in it, which is traced as if that were 0. */
  LOOKUP: 256,
} as const;

/** A scalar that the host chooses, and that the explorer samples. */
export interface Input {
  readonly name: string;
  readonly role: 'size' | 'flag' | 'pointer' | 'option' | 'block' | 'grid' | 'data';
}

const MAX_INPUTS = 12;

export class Taint {
  private joins: WeakMap<Taint, Taint> | undefined;
  private static readonly marked: Taint[] = [];

  private constructor(
    readonly marks: number,
    readonly inputs: readonly Input[],
  ) {}

  static of(marks: number): Taint {
    return (Taint.marked[marks] ??= new Taint(marks, []));
  }

  static from(input: Input, marks: number): Taint {
    return new Taint(marks, [input]);
  }

  join(other: Taint): Taint {
    if (other === this || other === CLEAN) return this;
    if (this === CLEAN) return other;
    if (!this.inputs.length && !other.inputs.length) return Taint.of(this.marks | other.marks);
    let joined = (this.joins ??= new WeakMap()).get(other);
    if (!joined) {
      const inputs = [...new Set([...this.inputs, ...other.inputs])].slice(0, MAX_INPUTS);
      const marks = this.marks | other.marks;
      const same = [this, other].find((one) => one.marks === marks && one.inputs.length === inputs.length);
      this.joins.set(other, (joined = same ?? new Taint(marks, inputs)));
    }
    return joined;
  }
}

export const CLEAN = Taint.of(0);
