/** Draws one wave's access as Markdown: a picture where the editor shows one, and a table of text elsewhere. */
import type { BankConflict, WaveAccess } from '../targets/banks';

const WORD = 4;

/** For each lane that takes part, the banks that it touches. */
function banksByLane({ offsets, bytes }: WaveAccess, banks: number): [lane: number, banks: number[]][] {
  const words = Math.ceil(Math.min(bytes, 16) / WORD);
  const touched = (offset: number) => Array.from({ length: words }, (_, i) => (Math.floor(offset / WORD) + i) % banks);
  return offsets.flatMap((offset, lane): [number, number[]][] => (offset < 0 ? [] : [[lane, touched(offset)]]));
}

// Mid tones, since a picture cannot follow the theme.
const [INK, SERVED, COLLIDING] = ['#888', '#3794d9', '#e5534b'];
const [WIDTH, HEIGHT, LEFT, RIGHT, TOP, TICK] = [320, 96, 48, 72, 16, 8];

export function bankPicture(access: WaveAccess, { banks, bank: busiest, lanes, degree }: BankConflict): string {
  const [across, down] = [WIDTH / banks, HEIGHT / access.offsets.length];
  const label = (x: number, y: number, text: string | number, anchor: string) =>
    `<text x="${x}" y="${y}" text-anchor="${anchor}">${text}</text>`;
  const parts = [label(LEFT - 6, TOP - 5, 'bank', 'end')];
  for (let bank = 0; bank < banks; bank += TICK) {
    parts.push(label(LEFT + (bank + 0.5) * across, TOP - 5, bank, 'middle'));
    parts.push(`<rect x="${LEFT + bank * across}" y="${TOP}" width="${TICK * across}" height="${HEIGHT}" class="g"/>`);
  }
  for (let lane = 0; lane < access.offsets.length; lane += access.offsets.length / 4) {
    parts.push(label(LEFT - 6, TOP + lane * down + 8, lane === 0 ? 'lane 0' : lane, 'end'));
  }
  for (const [lane, touched] of banksByLane(access, banks)) {
    for (const bank of touched) {
      const fill = degree > 1 && lanes.includes(lane) && touched.includes(busiest) ? COLLIDING : SERVED;
      const place = `x="${LEFT + bank * across + 0.5}" y="${TOP + lane * down}"`;
      parts.push(`<rect ${place} width="${across - 1}" height="${down * 0.85}" fill="${fill}"/>`);
    }
  }
  if (degree > 1) parts.push(`<text x="${LEFT + WIDTH + 6}" y="${TOP + 9}" fill="${COLLIDING}">■ conflict</text>`);
  const svg =
    `<svg xmlns="http://www.w3.org/2000/svg" width="${LEFT + WIDTH + RIGHT}" height="${TOP + HEIGHT + 2}" fill="${INK}">` +
    `<style>text{font:11px sans-serif}.g{fill:none;stroke:${INK};stroke-opacity:.4}</style>${parts.join('')}</svg>`;
  return `![Lanes against banks](data:image/svg+xml,${encodeURIComponent(svg)})`;
}

/** `0-3 8` */
function runs(numbers: number[]): string {
  const starts = numbers.filter((number) => !numbers.includes(number - 1));
  const ends = numbers.filter((number) => !numbers.includes(number + 1));
  return starts.map((start, i) => (start === ends[i] ? start : `${start}-${ends[i]}`)).join(' ');
}

export function bankTable(access: WaveAccess, { banks }: BankConflict): string {
  const lanesByBank = new Map<number, number[]>();
  for (const [lane, [first]] of banksByLane(access, banks)) {
    lanesByBank.set(first!, [...(lanesByBank.get(first!) ?? []), lane]);
  }
  const rows = [...lanesByBank]
    .sort(([a], [b]) => a - b)
    .map(([bank, lanes]) => `${`${bank}`.padStart(4)}  ${runs(lanes)}`);
  return ['```text', 'bank  lanes', ...rows, '```'].join('\n');
}
