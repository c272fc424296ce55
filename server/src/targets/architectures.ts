import type { Dialect } from '../protocol/findings';

/** AMD generations that differ in their wait counters. */
export type AmdFamily = 'gfx9' | 'gfx10' | 'gfx11' | 'gfx12' | 'gfx1250';

export interface Target {
  name: string;
  dialect: Dialect;
  /** Nobody named this target, so nothing that holds only for it may be called an error. */
  assumed: boolean;
  /** 90 for sm_90a, 942 for gfx942 (910 for gfx90a), 310 for metal3.1. */
  version: number;
  family?: AmdFamily;
  waveSize: number;
  maxThreads: number;
  /** Bytes of shared memory that one block may use, and how many of them may be declared statically. */
  sharedLimit: number;
  staticSharedLimit: number;
  banks: number;
}

const KB = 1024;

function cuda(name: string, sharedKb: number): Target {
  const sharedLimit = sharedKb * KB;
  // ptxas lifts the 48 KB static limit for the architecture-specific targets only.
  const staticSharedLimit = name.endsWith('a') ? sharedLimit : 48 * KB;
  const version = Number.parseInt(name.slice('sm_'.length));
  return { ...COMMON, name, dialect: 'cuda', version, sharedLimit, staticSharedLimit };
}

function amd(name: string, version: number, family: AmdFamily, sharedKb = 64, banks = 32): Target {
  const limit = sharedKb * KB;
  const waveSize = family === 'gfx9' ? 64 : 32;
  return {
    ...COMMON,
    name,
    dialect: 'hip',
    version,
    family,
    waveSize,
    sharedLimit: limit,
    staticSharedLimit: limit,
    banks,
  };
}

function metal(name: string, version: number): Target {
  return { ...COMMON, name, dialect: 'metal', version, sharedLimit: 32 * KB, staticSharedLimit: 32 * KB };
}

const COMMON = { assumed: false, waveSize: 32, maxThreads: 1024, banks: 32 };

export const TARGETS: readonly Target[] = [
  cuda('sm_70', 96),
  cuda('sm_75', 64),
  cuda('sm_80', 163),
  cuda('sm_86', 99),
  cuda('sm_87', 163),
  cuda('sm_89', 99),
  cuda('sm_90', 227),
  cuda('sm_90a', 227),
  cuda('sm_100', 227),
  cuda('sm_100a', 227),
  cuda('sm_110', 227),
  cuda('sm_120', 99),
  cuda('sm_120a', 99),
  amd('gfx908', 908, 'gfx9'),
  amd('gfx90a', 910, 'gfx9'),
  amd('gfx942', 942, 'gfx9'),
  amd('gfx950', 950, 'gfx9', 160, 64),
  amd('gfx1030', 1030, 'gfx10'),
  amd('gfx1100', 1100, 'gfx11'),
  amd('gfx1101', 1101, 'gfx11'),
  amd('gfx1151', 1151, 'gfx11'),
  amd('gfx1200', 1200, 'gfx12'),
  amd('gfx1201', 1201, 'gfx12'),
  amd('gfx1250', 1250, 'gfx1250', 320, 64),
  metal('metal2.4', 240),
  metal('metal3.0', 300),
  metal('metal3.1', 310),
  metal('metal3.2', 320),
  metal('metal4.0', 400),
  metal('metal4.1', 410),
];

export function findTarget(name: string): Target | undefined {
  return TARGETS.find((target) => target.name === name);
}

const ASSUMED: Record<Dialect, Target> = {
  cuda: { ...cuda('sm_90a', 227), assumed: true },
  hip: { ...amd('gfx942', 942, 'gfx9'), assumed: true },
  metal: { ...metal('metal3.2', 320), assumed: true },
};

/** The target of a file for which none is configured. */
export function assumedTarget(dialect: Dialect): Target {
  return ASSUMED[dialect];
}
