// Runs a TypeScript script, which Node 20 cannot do alone. The script may import the server's sources.
// usage: node scripts/run-ts.mjs SCRIPT [ARGUMENT...]
import { mkdtempSync, rmSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { dirname, join, resolve } from 'node:path';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { build } from 'esbuild';

/** Bundling would give every module the bundle's own place, so each gets its source's written in. */
const keepPlaces = {
  name: 'keep-places',
  setup(bundler) {
    bundler.onLoad({ filter: /\.ts$/ }, async ({ path }) => {
      const places = {
        __dirname: dirname(path),
        __filename: path,
        'import.meta.dirname': dirname(path),
        'import.meta.url': pathToFileURL(path).href,
      };
      const text = await readFile(path, 'utf8');
      const pattern = /\b(?:__dirname|__filename|import\.meta\.(?:dirname|url))\b/g;
      return { loader: 'ts', contents: text.replace(pattern, (name) => JSON.stringify(places[name])) };
    });
  },
};

const script = resolve(process.argv[2]);
// Under node_modules, so that the bundle's imports of packages resolve.
const folder = mkdtempSync(fileURLToPath(new URL('../node_modules/.script-', import.meta.url)));
process.on('exit', () => rmSync(folder, { recursive: true, force: true }));
const outfile = join(folder, 'script.mjs');
await build({
  entryPoints: [script],
  outfile,
  bundle: true,
  platform: 'node',
  format: 'esm',
  target: 'node20',
  packages: 'external',
  plugins: [keepPlaces],
});
process.argv.splice(1, 2, script);
await import(pathToFileURL(outfile).href);
