/** Finds the files that ship beside the bundles, in a checkout, an installed package and an installed extension. */
import { createRequire } from 'node:module';
import { basename, join, resolve } from 'node:path';

/** Defined by the build; absent when the sources run unbundled, as in tests. */
declare const PACKAGE_ROOT_FROM_BUNDLE: string | undefined;
const fromBundle = typeof PACKAGE_ROOT_FROM_BUNDLE === 'undefined' ? undefined : PACKAGE_ROOT_FROM_BUNDLE;

/** A file of this package, by its path in the repository. `files` in package.json lists what ships. */
export function shippedFile(path: string): string {
  return resolve(__dirname, fromBundle ?? '../..', path);
}

/** A file of a dependency, such as `web-tree-sitter/web-tree-sitter.wasm`, which the build copies beside the bundles. */
export function dependencyFile(specifier: string): string {
  if (fromBundle === undefined) return createRequire(__filename).resolve(specifier);
  return join(__dirname, basename(specifier));
}

/** Another bundle, such as a worker's. Unbundled sources take it from the last build. */
export function bundleFile(name: string): string {
  return fromBundle === undefined ? shippedFile(`dist/${name}`) : join(__dirname, name);
}
