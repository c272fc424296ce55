import { defineConfig } from 'vitest/config';

const patient = { testTimeout: 60_000, hookTimeout: 180_000 };

export default defineConfig({
  test: {
    projects: [
      { test: { ...patient, name: 'unit', include: ['test/**/*.test.ts'], exclude: ['test/gpu/**', 'test/e2e/**'] } },
      {
        test: {
          ...patient,
          name: 'e2e',
          include: ['test/e2e/*.test.ts'],
          globalSetup: 'test/e2e/setup.ts',
          testTimeout: 180_000,
          expect: { poll: { timeout: 60_000 } },
        },
      },
    ],
  },
});
