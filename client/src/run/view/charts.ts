import uPlot from 'uplot';
import 'uplot/dist/uPlot.min.css';
import { isTimed, type RunReport, type TimedResult } from '../../../../server/src/protocol/run';
import { duration, figure } from '../../../../server/src/protocol/run-text';
import { colour, element } from '../../panels/view/dom';

const HEIGHT = 170;
let plots: uPlot[] = [];

export function discardCharts(): void {
  for (const plot of plots) plot.destroy();
  plots = [];
}

function axis(label: string, text: (value: number) => string, more: uPlot.Axis = {}): uPlot.Axis {
  const line = { stroke: colour('rule'), width: 1 };
  const font = `11px ${getComputedStyle(document.body).fontFamily}`;
  const values = (_: uPlot, ticks: (number | null)[]) => ticks.map((tick) => (tick === null ? '' : text(tick)));
  return {
    label: label || undefined,
    labelFont: font,
    labelSize: 18,
    font,
    stroke: colour('muted'),
    grid: line,
    ticks: line,
    values,
    ...more,
  };
}

function dots(name: string, size: number, joined = false): uPlot.Series {
  const stroke = colour(name);
  return {
    stroke,
    width: 1.5,
    spanGaps: true,
    points: { show: true, size, width: 0, fill: stroke },
    ...(!joined && { paths: () => null }),
  };
}

function chart(
  title: string,
  options: Pick<uPlot.Options, 'series' | 'axes' | 'scales'>,
  data: uPlot.AlignedData,
): HTMLElement {
  const holder = element('div', 'chart');
  holder.role = 'img';
  holder.ariaLabel = title;
  const width = Math.min(720, document.body.clientWidth - 40);
  plots.push(
    new uPlot({ width, height: HEIGHT, legend: { show: false }, cursor: { show: false }, ...options }, data, holder),
  );
  return holder;
}

/** At least 2% either side of the values, so that a steady kernel does not look noisy. */
const timeRange: uPlot.Range.Function = (_, low, high) => {
  const margin = Math.max((high - low) * 0.08, high * 0.02);
  return [Math.max(0, low - margin), high + margin];
};
const timeAxis = () => axis('', duration, { size: 72 });
const WHOLE_STEPS = [1, 2, 5, 10, 20, 50, 100, 200, 500, 1e3, 2e3, 5e3, 1e4];

export function samplesChart({ timing: { samples, median, count } }: TimedResult): HTMLElement {
  const positions = samples.map((_, index) => Math.round((index * count) / samples.length) + 1);
  const series = [{}, dots('accent', 3), { stroke: colour('text'), width: 1, dash: [4, 4], points: { show: false } }];
  const axes = [axis('sample', String, { incrs: WHOLE_STEPS, size: 30 }), timeAxis()];
  return chart(
    'The samples in order, and their median',
    { series, axes, scales: { x: { time: false }, y: { range: timeRange } } },
    [positions, samples, samples.map(() => median)],
  );
}

export function historyChart({ history, timing, check }: TimedResult): HTMLElement {
  const runs = [...history, { median: timing.median, verdict: check.verdict }];
  const times = (wrong: boolean) =>
    runs.map(({ median, verdict }) => ((verdict === 'failed') === wrong ? median : null));
  const ago = (index: number) =>
    index === runs.length - 1 ? 'now' : index >= 0 && index < runs.length ? `−${runs.length - 1 - index}` : '';
  const scales = {
    x: { time: false, range: (): uPlot.Range.MinMax => [-0.3, runs.length - 0.7] },
    y: { range: timeRange },
  };
  const axes = [axis('runs', ago, { incrs: WHOLE_STEPS, size: 30 }), timeAxis()];
  return chart('The median of each run', { series: [{}, dots('accent', 6, true), dots('bad', 7)], axes, scales }, [
    runs.map((_, index) => index),
    times(false),
    times(true),
  ]);
}

/** Undefined without the operations or the card's peaks. */
export function rooflineChart({ results }: RunReport, selected: TimedResult): HTMLElement | undefined {
  const { peakTflops, peakGbps, flops, bytes } = selected.rates;
  if (!peakTflops || !peakGbps || !flops || !bytes) return undefined;
  const points = results.filter(isTimed).flatMap((result) => {
    const { rates } = result;
    return rates.flops && rates.bytes && rates.tflops
      ? [{ x: rates.flops / rates.bytes, y: rates.tflops, result }]
      : [];
  });
  const ridge = (peakTflops * 1e3) / peakGbps;
  const decade = (value: number, round: (exponent: number) => number) => 10 ** round(Math.log10(value));
  const marks = [ridge, ...points.map(({ x }) => x)];
  const [left, right] = [decade(Math.min(...marks) / 3, Math.floor), decade(Math.max(...marks) * 3, Math.ceil)];
  const all = [...[left, ridge, right].map((x) => ({ x, y: null, result: undefined })), ...points].sort(
    (a, b) => a.x - b.x,
  );
  const roof = (x: number) => Math.min(peakTflops, (x * peakGbps) / 1e3);
  const those = (test: (result: TimedResult) => boolean) =>
    all.map(({ y, result }) => (result && test(result) ? y : null));
  const bottom = decade(Math.min(roof(left), ...points.map(({ y }) => y / 2)), Math.floor);
  const scales: uPlot.Scales = {
    x: { time: false, distr: 3, range: () => [left, right] },
    y: { distr: 3, range: () => [bottom, peakTflops * 2] },
  };
  const powers = (_: uPlot, __: number, low: number, high: number) =>
    Array.from({ length: Math.floor(Math.log10(high / low) + 1e-9) + 1 }, (___, step) => low * 10 ** step);
  const ticks = { splits: powers, filter: (_: uPlot, splits: number[]) => splits };
  const text = (value: number) => String(Number(figure(value, 2)));
  const axes = [axis('FLOP per byte', text, { ...ticks, size: 30 }), axis('TFLOP/s', text, { ...ticks, size: 54 })];
  const mark = dots(selected.check.verdict === 'failed' ? 'bad' : 'accent', 10);
  const series = [{}, { stroke: colour('text'), width: 1.5, points: { show: false } }, dots('muted', 6), mark];
  const data = [
    all.map(({ x }) => x),
    all.map(({ x }) => roof(x)),
    those((one) => one !== selected),
    those((one) => one === selected),
  ];
  return chart("The kernel under the card's roofline", { series, axes, scales }, data as uPlot.AlignedData);
}
