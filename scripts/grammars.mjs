// Rebuilds grammars/*/tree-sitter-*.wasm and the stamp of their inputs: node scripts/grammars.mjs
// Needs the tree-sitter CLI (0.26), clang with lld, and wasi-libc's headers. TREE_SITTER, CLANG and WASI_INCLUDE name them.
import { execFileSync } from 'node:child_process';
import { createHash } from 'node:crypto';
import { chmodSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import path from 'node:path';
import { fileURLToPath } from 'node:url';

const script = fileURLToPath(import.meta.url);
const folder = path.join(path.dirname(script), '..', 'grammars');
const GRAMMARS = ['cuda', 'metal'];

/** A hash of each grammar's sources and of the wasm that was built from them. */
export function grammarStamp() {
  const common = ['bodies', 'cpp', 'terms'].map((name) => `common/${name}.js`);
  const files = [...common, ...GRAMMARS.flatMap((name) => [`${name}/grammar.js`, wasmOf(name)])];
  const content = (file) => {
    const bytes = readFileSync(path.join(folder, file));
    return file.endsWith('.js') ? bytes.toString().replaceAll('\r\n', '\n') : bytes;
  };
  return Object.fromEntries(files.map((file) => [file, createHash('sha256').update(content(file)).digest('hex')]));
}

function wasmOf(name) {
  return `${name}/tree-sitter-${name}.wasm`;
}

function build(name) {
  const { TREE_SITTER = 'tree-sitter', CLANG = 'clang-22', WASI_INCLUDE = '/usr/include/wasm32-wasi' } = process.env;
  const scratch = mkdtempSync(path.join(tmpdir(), 'grammar-'));
  const run = (program, ...args) => execFileSync(program, args, { cwd: scratch, stdio: 'inherit' });
  try {
    run(TREE_SITTER, 'generate', '--abi', '14', '--output', 'src', path.join(folder, name, 'grammar.js'));
    const target = ['--target=wasm32-wasip1', '-nostdlibinc', '-isystem', WASI_INCLUDE, '-Isrc', '-Os', '-DNDEBUG'];
    const library = ['-fPIC', '-shared', '-nostdlib', '-fvisibility=hidden', '-Wl,--experimental-pic'];
    const link = `-Wl,--export=tree_sitter_${name},--allow-undefined,--no-entry,--strip-debug`;
    run(CLANG, ...target, ...library, link, 'src/parser.c', '-o', path.join(folder, wasmOf(name)));
    chmodSync(path.join(folder, wasmOf(name)), 0o644);
  } finally {
    rmSync(scratch, { recursive: true });
  }
}

if (process.argv[1] === script) {
  for (const name of GRAMMARS) build(name);
  writeFileSync(path.join(folder, 'stamp.json'), `${JSON.stringify(grammarStamp(), null, 2)}\n`);
}
