import type { Comparison, Timing } from '../../protocol/run';

export interface Summary {
  median: number;
  min: number;
  q1: number;
  q3: number;
  /** The half-width of the median's 95% confidence interval. */
  uncertainty: number;
}

/**
 * Parzen's mid-quantiles. GPU timers tick in steps, so most samples of a short kernel tie, and the plain median
 * would jump a whole step between runs. This one moves smoothly, and is the plain one when nothing ties.
 */
function quantiles(samples: readonly number[]): (share: number) => number {
  const sorted = samples.toSorted((a, b) => a - b);
  const knots: { value: number; share: number }[] = [];
  for (let first = 0, end = 1; first < sorted.length; first = end++) {
    const value = sorted[first] as number;
    while (end < sorted.length && (sorted[end] as number) - value <= 1e-6 * Math.abs(value)) end++;
    knots.push({ value, share: (first + end) / 2 / sorted.length });
  }
  return (share) => {
    const next = knots.findIndex((knot) => knot.share >= share);
    const [low, high] = next < 0 ? [knots.at(-1)] : [knots[next - 1], knots[next]];
    if (!low || !high) return (low ?? high)?.value ?? NaN;
    return low.value + ((high.value - low.value) * (share - low.share)) / (high.share - low.share);
  };
}

export function median(samples: readonly number[]): number {
  return quantiles(samples)(0.5);
}

export function trimmedMean(samples: readonly number[]): number {
  const cut = Math.floor(samples.length / 10);
  const middle = samples.toSorted((a, b) => a - b).slice(cut, samples.length - cut);
  return middle.reduce((sum, sample) => sum + sample, 0) / middle.length;
}

export function summarise(samples: readonly number[]): Summary {
  const at = quantiles(samples);
  // The median's rank among the samples is binomial, whatever their distribution.
  const reach = 1.96 / 2 / Math.sqrt(samples.length);
  const uncertainty = (at(0.5 + reach) - at(0.5 - reach)) / 2;
  return { median: at(0.5), min: at(0), q1: at(0.25), q3: at(0.75), uncertainty };
}

/**
 * The least difference that counts. Two loads of one kernel differ a little through where their code lies, and two
 * runs also through their buffers' addresses and the card's temperature.
 */
const LEAST = { alternated: { share: 0.01, microseconds: 0 }, apart: { share: 0.03, microseconds: 0.3 } };

type Figures = Omit<Summary, 'min'> & Pick<Timing, 'ditheredMean'>;

/** A difference must pass both the floor and a 99.7% interval. Dither evens out the mean, and the median less so. */
export function judge(ours: Figures, theirs: Figures, how: keyof typeof LEAST): Pick<Comparison, 'ratio' | 'verdict'> {
  const [a, b] =
    ours.ditheredMean && theirs.ditheredMean ? [ours.ditheredMean, theirs.ditheredMean] : [ours.median, theirs.median];
  const [ratio, gap] = [a / b, Math.abs(a - b)];
  const noise = 1.5 * Math.hypot(ours.uncertainty, theirs.uncertainty);
  // More samples do nothing against a drift between runs, so those must also have their middle halves apart.
  const overlap = how === 'apart' && ours.q1 <= theirs.q3 && theirs.q1 <= ours.q3;
  const least = Math.max(LEAST[how].microseconds, LEAST[how].share * Math.min(a, b));
  const real = gap > noise && gap > least && !overlap;
  return { ratio, verdict: real ? (ratio > 1 ? 'slower' : 'faster') : 'within noise' };
}
