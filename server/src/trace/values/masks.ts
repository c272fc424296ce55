import type { Integer } from '../../source/integers';
import { laneOf, Lanes, type Num, type Pool } from './lanes';

/** A set of a block's threads. */
export class Mask {
  static readonly NONE = new Mask([]);
  readonly count: number;
  /** Filled in by the block. */
  waves: readonly number[] | undefined;
  private members: Set<number> | undefined;
  private parts: Map<Lanes | Mask, [Mask, Mask]> | undefined;

  /** In rising order. */
  constructor(readonly threads: readonly number[]) {
    this.count = threads.length;
  }

  has(thread: number): boolean {
    return (this.members ??= new Set(this.threads)).has(thread);
  }

  /** The threads that are in `by`, or for which it is not zero, and the rest. */
  split(by: Lanes | Mask): [Mask, Mask] {
    if (by === this) return [this, Mask.NONE];
    let parts = (this.parts ??= new Map()).get(by);
    if (!parts) {
      parts = this.partition(by instanceof Mask ? (thread) => by.has(thread) : (thread) => by.values[thread] !== 0);
      this.parts.set(by, parts);
    }
    return parts;
  }

  partition(test: (thread: number) => boolean): [Mask, Mask] {
    const yes: number[] = [];
    const no: number[] = [];
    for (const thread of this.threads) (test(thread) ? yes : no).push(thread);
    if (!no.length) return [this, Mask.NONE];
    return yes.length ? [new Mask(yes), new Mask(no)] : [Mask.NONE, this];
  }

  /** Joins two disjoint parts of `whole`. */
  join(other: Mask, whole: Mask): Mask {
    if (!other.count) return this;
    if (!this.count) return other;
    if (this.count + other.count === whole.count) return whole;
    return new Mask([...this.threads, ...other.threads].sort((a, b) => a - b));
  }

  groupBy<Key>(keyOf: (thread: number) => Key): Map<Key, Mask> {
    const groups = new Map<Key, number[]>();
    for (const thread of this.threads) {
      const key = keyOf(thread);
      const group = groups.get(key);
      if (group) group.push(thread);
      else groups.set(key, [thread]);
    }
    return new Map([...groups].map(([key, threads]) => [key, groups.size === 1 ? this : new Mask(threads)]));
  }

  /** The threads by their value of `num`; unknown values are under NaN. */
  groups(num: Num): Map<number, Mask> {
    if (typeof num !== 'object') return new Map([[Number(num), this]]);
    return this.groupBy((thread) => Number(num.values[thread]));
  }

  /** The value that all these threads have, if they have one. */
  uniform(num: Num | undefined): Integer | undefined {
    if (typeof num !== 'object') return num;
    const first = num.values[this.threads[0] ?? 0];
    return this.threads.every((thread) => num.values[thread] === first) ? first : undefined;
  }

  /** Whether all these threads have a known value. */
  knows(num: Num | undefined): num is Num {
    if (typeof num !== 'object') return num !== undefined;
    return !Number.isNaN(num.min) || this.threads.every((thread) => !Number.isNaN(num.values[thread]));
  }
}

export type Shape = [number, number, number];

interface TileShare {
  offsets: Num | undefined;
  lanes: Mask;
}

const REMEMBERED_VALUES = 3_000_000;

/** The threads of one block. Runs of the same shape share one, and with it all that was computed from the ids. */
export class Block {
  readonly size: number;
  readonly all: Mask;
  readonly pool: Pool = { work: 0, room: REMEMBERED_VALUES };
  readonly index: Num;
  readonly position: Num[];
  readonly lane: Num;
  readonly wave: Num;
  private readonly firsts = new WeakMap<Lanes, Num | undefined>();
  private readonly tiles = new Map<string, TileShare>();

  constructor(
    readonly shape: Shape,
    readonly waveSize: number,
  ) {
    const [x, y, z] = shape;
    this.size = x * y * z;
    this.all = new Mask(Array.from({ length: this.size }, (_, thread) => thread));
    const each = (of: (thread: number) => number): Num => this.lanes(of) ?? 0;
    this.index = each((thread) => thread);
    this.position = [
      each((thread) => thread % x),
      each((thread) => Math.floor(thread / x) % y),
      each((thread) => Math.floor(thread / (x * y))),
    ];
    this.lane = each((thread) => thread % waveSize);
    this.wave = each((thread) => this.waveOf(thread));
  }

  get waves(): number {
    return Math.ceil(this.size / this.waveSize);
  }

  waveOf(thread: number): number {
    return Math.floor(thread / this.waveSize);
  }

  lanes(of: (thread: number) => Integer): Num | undefined {
    return Lanes.of(this.all.threads.map(of), this.pool);
  }

  /** `inside` for the threads of the mask, and `outside` for the rest. */
  blend(mask: Mask, inside: Num | undefined, outside: Num | undefined): Num | undefined {
    if (inside === outside) return inside;
    const values = typeof outside === 'object' ? outside.values.slice() : this.all.threads.map(() => outside ?? NaN);
    for (const thread of mask.threads) values[thread] = laneOf(inside, thread);
    return Lanes.of(values, this.pool);
  }

  /** Gives each lane of a wave one of the pieces of a tile, from piece `first` on; a row has `parts` pieces. */
  tile(first: number, rows: number, parts: number, bytes: number, pitch: Num): TileShare {
    const key = [first, rows, parts, bytes, typeof pitch === 'object' ? `#${pitch.id}` : pitch].join();
    let share = this.tiles.get(key);
    if (!share) {
      const piece = (thread: number): number => first + (thread % this.waveSize);
      const row = (thread: number): number => Math.floor(piece(thread) / parts);
      const offsets = this.lanes(
        (thread) => row(thread) * Number(laneOf(pitch, thread)) + (piece(thread) % parts) * bytes,
      );
      this.tiles.set(key, (share = { offsets, lanes: this.all.partition((thread) => row(thread) < rows)[0] }));
    }
    return share;
  }

  /** For each wave, the value of its first thread in the mask. */
  firstLanes(lanes: Lanes, mask: Mask): Num | undefined {
    if (mask === this.all && this.firsts.has(lanes)) return this.firsts.get(lanes);
    const first: number[] = [];
    for (const thread of mask.threads) first[this.waveOf(thread)] ??= thread;
    const result = this.lanes((thread) => laneOf(lanes, first[this.waveOf(thread)] ?? thread));
    if (mask === this.all) this.firsts.set(lanes, result);
    return result;
  }

  wavesOf(mask: Mask): readonly number[] {
    if (mask.waves) return mask.waves;
    const waves: number[] = (mask.waves = []);
    for (const thread of mask.threads) if (waves.at(-1) !== this.waveOf(thread)) waves.push(this.waveOf(thread));
    return waves;
  }

  /** All the lanes of each wave that has a thread in the mask. */
  wholeWaves(mask: Mask): Mask {
    if (mask === this.all) return mask;
    const waves = this.wavesOf(mask);
    if (waves.length * this.waveSize === mask.count) return mask;
    return this.all.partition((thread) => waves.includes(this.waveOf(thread)))[0];
  }
}
