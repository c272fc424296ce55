/** Holds the source rules against the check of the assembly, on generated asm kernels. */
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { compileFile } from '../../server/src/compile/compile';
import type { Finding } from '../../server/src/protocol/findings';
import { Workspace } from '../../server/src/workspace/workspace';
import { ASM_PRELUDE, asmKernel } from './generate';

export interface Comparison {
  seed: number;
  source: string;
  inAssembly: Finding[];
  inSource: Finding[];
}

export async function compareOn(target: string, seeds: number[]): Promise<Comparison[]> {
  const workspace = await Workspace.open({ flags: { target, compile: { hip: 'clang-22' } } });
  const path = join(tmpdir(), 'wavelint-oracle', 'generated.hip');
  workspace.setBuffer(path, ASM_PRELUDE + seeds.map(asmKernel).join(''));
  const analysis = workspace.analyse(path);
  const { touches, summary, added } = await compileFile(analysis);
  if (summary.kernels.length !== seeds.length) throw new Error(`${summary.headline} ${added[0]?.message}`);
  let next = ASM_PRELUDE.split('\n').length;
  return seeds.map((seed) => {
    const [first, end] = [next, (next += asmKernel(seed).split('\n').length - 1)];
    const alarms = (findings: Finding[]) =>
      findings.filter(
        ({ kernels, line, severity }) =>
          severity !== 'information' && (kernels.includes(`k${seed}`) || (first <= line && line < end)),
      );
    return {
      seed,
      source: ASM_PRELUDE + asmKernel(seed),
      inAssembly: alarms(touches),
      inSource: alarms(analysis.report.findings),
    };
  });
}
