import type { SourceFile } from '../file';
import type { Section } from './section';

/** By file, then by where they start. A section reads differently under different macros; the latest come first. */
type Generation = WeakMap<SourceFile, Map<number, Section[]>>;

const READINGS_KEPT = 6;
const GENERATION_BYTES = 40 << 20;

/** Roughly. */
function bytesOf({ chunk, reads, definitions }: Section): number {
  const tokens = definitions.reduce((sum, { body }) => sum + body.length + 2, 0);
  return 500 + (chunk?.text.length ?? 0) + 24 * (chunk?.origins.length ?? 0) + 64 * reads.size + 100 * tokens;
}

/** A section lasts as long as its version of its file, unless it goes unused while a generation fills. */
export class SectionCache {
  private young: Generation = new WeakMap();
  private old: Generation = new WeakMap();
  private bytes = 0;

  find(file: SourceFile, start: number, fits: (section: Section) => boolean): Section | undefined {
    const readings = this.young.get(file)?.get(start) ?? [];
    const index = readings.findIndex(fits);
    if (index > 0) readings.unshift(...readings.splice(index, 1));
    if (index >= 0) return readings[0];
    const section = this.old.get(file)?.get(start)?.find(fits);
    if (section) this.add(file, start, section);
    return section;
  }

  add(file: SourceFile, start: number, section: Section): void {
    if (this.bytes > GENERATION_BYTES) [this.old, this.young, this.bytes] = [this.young, new WeakMap(), 0];
    this.bytes += bytesOf(section);
    const sections = this.young.get(file) ?? new Map<number, Section[]>();
    sections.set(start, [section, ...(sections.get(start) ?? [])].slice(0, READINGS_KEPT));
    this.young.set(file, sections);
  }
}
