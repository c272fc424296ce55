import type { Block, Mask } from '../values/masks';

/** What an ordering is good for. A barrier orders execution; only a fence before it publishes memory. */
export const Plane = { EXECUTION: 0, SHARED: 1, DEVICE: 2, PROXY: 3 } as const;
export type Plane = (typeof Plane)[keyof typeof Plane];
const PLANES = [Plane.EXECUTION, Plane.SHARED, Plane.DEVICE, Plane.PROXY];

/** For each plane and thread, the time before which all is ordered; then, for each mbarrier, its finished phases. */
export type Clock = Int32Array;

/** Vector clocks for a block. Threads that know the same share one clock, so a barrier costs one copy. */
export class Clocks {
  private readonly known: Clock[];
  /** By plane: each thread's last fence, and each wave's last barrier. */
  private readonly fenced: Int32Array[];
  private readonly waveMet: Int32Array[];
  private readonly length: number;

  constructor(
    private readonly block: Block,
    gates: number,
  ) {
    this.length = PLANES.length * block.size + gates;
    const nothing = this.fresh();
    this.known = block.all.threads.map(() => nothing);
    this.fenced = PLANES.map(() => new Int32Array(block.size));
    this.waveMet = PLANES.map(() => new Int32Array(block.waves));
  }

  fresh(): Clock {
    return new Int32Array(this.length);
  }

  /** Whether what `earlier` did at `time` is ordered before all that `later` does from now on. */
  orders(plane: Plane, earlier: number, time: number, later: number): boolean {
    if (this.known[later]![plane * this.block.size + earlier]! > time) return true;
    if (earlier === later) return plane !== Plane.PROXY || this.fenced[plane]![earlier]! > time;
    const wave = this.block.waveOf(earlier);
    if (wave !== this.block.waveOf(later)) return false;
    return this.waveMet[plane]![wave]! > time && (plane !== Plane.PROXY || this.fenced[plane]![earlier]! > time);
  }

  /** A quick test that implies `orders` for execution and for that memory. */
  published(space: string, earlier: number, time: number, later: number): boolean {
    return (
      earlier === later ||
      this.known[later]![(space === 'shared' ? Plane.SHARED : Plane.DEVICE) * this.block.size + earlier]! > time
    );
  }

  phasesSeen(gate: number, thread: number): number {
    return this.known[thread]![PLANES.length * this.block.size + gate]!;
  }

  finishPhase(clock: Clock, gate: number, phases: number): void {
    clock[PLANES.length * this.block.size + gate] = phases;
  }

  fence(plane: Plane, mask: Mask, time: number): void {
    const fenced = this.fenced[plane]!;
    for (const thread of mask.threads) fenced[thread] = time;
    if (plane !== Plane.PROXY) return;
    // A proxy fence also covers the writes of others that are already ordered before it.
    const { size } = this.block;
    const waves = this.block.wavesOf(mask);
    this.replace(mask, (old) => {
      const next = old.slice().copyWithin(Plane.PROXY * size, Plane.SHARED * size, (Plane.SHARED + 1) * size);
      for (const wave of waves) this.raiseWave(next, Plane.PROXY, wave, this.waveMet[Plane.SHARED]![wave]!, false);
      for (let at = Plane.PROXY * size; at < (Plane.PROXY + 1) * size; at++) next[at] = Math.max(next[at]!, old[at]!);
      return next;
    });
  }

  /** Adds all that these threads did before `time`, and all that they know, to `into`. */
  release(mask: Mask, time: number, into: Clock): void {
    let last: Clock | undefined;
    for (const thread of mask.threads) {
      const clock = this.known[thread]!;
      if (clock !== last) raise(into, (last = clock));
    }
    const { size } = this.block;
    for (const plane of PLANES) {
      const fenced = this.fenced[plane]!;
      for (const thread of mask.threads) {
        const own = plane === Plane.EXECUTION ? time : Math.min(fenced[thread]!, time);
        if (own > into[plane * size + thread]!) into[plane * size + thread] = own;
      }
      if (mask.count === size) continue;
      for (const wave of this.block.wavesOf(mask)) {
        this.raiseWave(into, plane, wave, this.waveMet[plane]![wave]!, plane === Plane.PROXY);
      }
    }
  }

  acquire(mask: Mask, clock: Clock): void {
    this.replace(mask, (old) => raise(old.slice(), clock));
  }

  /** A barrier within each wave of the mask. */
  meet(mask: Mask, time: number, planes: readonly Plane[]): void {
    const { size, waveSize } = this.block;
    for (const wave of this.block.wavesOf(mask)) {
      for (const plane of planes) this.waveMet[plane]![wave] = Math.max(this.waveMet[plane]![wave]!, time);
      const [from, to] = [wave * waveSize, Math.min(size, (wave + 1) * waveSize)];
      let joined = this.known[from]!;
      for (let thread = from + 1; thread < to; thread++) {
        if (this.known[thread] !== this.known[thread - 1]) joined = raise(joined.slice(), this.known[thread]!);
      }
      this.known.fill(joined, from, to);
    }
  }

  private raiseWave(clock: Clock, plane: Plane, wave: number, time: number, onlyFenced: boolean): void {
    const { size, waveSize } = this.block;
    for (let thread = wave * waveSize; time && thread < Math.min(size, (wave + 1) * waveSize); thread++) {
      const own = onlyFenced ? Math.min(time, this.fenced[plane]![thread]!) : time;
      clock[plane * size + thread] = Math.max(clock[plane * size + thread]!, own);
    }
  }

  private replace(mask: Mask, next: (old: Clock) => Clock): void {
    const made = new Map<Clock, Clock>();
    for (const thread of mask.threads) {
      const old = this.known[thread]!;
      let clock = made.get(old);
      if (!clock) made.set(old, (clock = next(old)));
      this.known[thread] = clock;
    }
  }
}

function raise(clock: Clock, other: Clock): Clock {
  for (let at = 0; at < clock.length; at++) if (other[at]! > clock[at]!) clock[at] = other[at]!;
  return clock;
}
