import { defineConfig } from 'vitest/config';

const project = (name: string, include: string[], exclude: string[] = []) => ({
  test: { name, include, exclude, testTimeout: 60_000, hookTimeout: 180_000 },
});

export default defineConfig({
  test: {
    projects: [
      project('unit', ['test/**/*.test.ts'], ['test/gpu/**', 'test/e2e/**']),
      project('e2e', ['test/e2e/**/*.test.ts']),
      project('gpu', ['test/gpu/**/*.test.ts']),
    ],
  },
});
