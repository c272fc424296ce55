import { renameSync, writeFileSync } from 'node:fs';
import Mocha from 'mocha';

/** code-server gives no exit code, so the outcome goes to a file that host.test.ts reads. */
export async function runSuites(load: () => void): Promise<void> {
  const mocha = new Mocha({ ui: 'bdd', timeout: 90_000 });
  const outcome = { passed: 0, skipped: 0, failures: [] as string[] };
  try {
    mocha.suite.emit('pre-require', globalThis, 'suites', mocha);
    load();
    await new Promise((done) => {
      mocha
        .run(done)
        .on('pass', () => outcome.passed++)
        .on('pending', () => outcome.skipped++)
        .on('fail', (test, error) => outcome.failures.push(`${test.fullTitle()}: ${error.message}`));
    });
  } catch (error) {
    outcome.failures.push(String(error));
  }
  const path = process.env.WAVELINT_RESULT!;
  writeFileSync(`${path}.part`, JSON.stringify(outcome));
  renameSync(`${path}.part`, path);
}
