/** The built command line, with `--device cpu`. */
import { openBench } from '../run/bench';
import { needTool } from '../support/tools';

export function cpuBench(context, dialect, settings = {}) {
  if (dialect === 'cuda') needTool(context, 'nvcc');
  else needTool(context, 'clang-22', 'clang');
  const bench = openBench(dialect, { settings: { ...settings, run: { device: 'cpu', ...settings.run } } });
  context.onTestFinished(bench.close);
  return bench;
}

export const errorsOf = ({ check }) =>
  check.findings.filter(({ severity }) => severity === 'error').map(({ line, rule }) => `${line} ${rule}`);
