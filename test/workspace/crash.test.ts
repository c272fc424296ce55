import { expect, test, vi } from 'vitest';
import { Workspace } from '../../server/src/workspace/workspace';
import { folderOf, RACY } from '../support/folder';

vi.mock('../../server/src/trace/explore/unit', async (original) => {
  const real = await original();
  const traceUnit = (unit, options) => {
    if (unit.path.endsWith('crash.cu')) throw new TypeError('planted fault');
    return real.traceUnit(unit, options);
  };
  return { ...real, traceUnit };
});

test('a crash in tracing costs one file its check, and says so', async () => {
  const { path } = folderOf({ 'crash.cu': RACY, 'other.cu': RACY });
  const workspace = await Workspace.open();
  expect(workspace.analyse(path('crash.cu')).report).toMatchObject({
    skipped: 'Wavelint failed on it: planted fault',
    kernels: [],
  });
  expect(workspace.analyse(path('other.cu')).report.findings).toHaveLength(1);
});

test('a cancelled analysis throws, and spoils no later one', async () => {
  const path = folderOf({}).path('k.cu');
  const workspace = await Workspace.open();
  workspace.setBuffer(path, RACY);
  expect(() => workspace.analyse(path, { cancelled: () => true })).toThrow();
  expect(workspace.analyse(path).report.findings).toHaveLength(1);
});
