import { readFileSync } from 'node:fs';
import { createRequire } from 'node:module';
import { beforeAll, describe, expect, test } from 'vitest';
import oniguruma from 'vscode-oniguruma';
import textmate from 'vscode-textmate';
import manifest from '../../package.json';
import { shippedFile } from '../../server/src/shipped';

const { grammars } = manifest.contributes;
let metal;

beforeAll(async () => {
  await oniguruma.loadWASM(readFileSync(createRequire(import.meta.url).resolve('vscode-oniguruma/release/onig.wasm')));
  const registry = new textmate.Registry({
    onigLib: Promise.resolve(oniguruma),
    getInjections: (scope) =>
      grammars.filter(({ injectTo }) => injectTo?.includes(scope)).map(({ scopeName }) => scopeName),
    loadGrammar: async (scope) => {
      const { path } = grammars.find(({ scopeName }) => scopeName === scope);
      return JSON.parse(readFileSync(shippedFile(path), 'utf8'));
    },
  });
  metal = await registry.loadGrammar('source.metal');
});

/** The innermost scope at the start of the last occurrence of `word`. */
function scopeOf(source, word) {
  let [stack, scope] = [textmate.INITIAL, undefined];
  for (const line of source.split('\n')) {
    const { tokens, ruleStack } = metal.tokenizeLine(line, stack);
    const index = line.lastIndexOf(word);
    if (index >= 0) scope = tokens.find(({ endIndex }) => index < endIndex).scopes.at(-1);
    stack = ruleStack;
  }
  return scope;
}

const check = (cases) =>
  test.each(cases)('in %j, %j is %s', (source, word, scope) => expect(scopeOf(source, word)).toContain(scope));

describe('Metal', () =>
  check([
    ['kernel void f(device float* a)', 'kernel', 'storage.modifier.stage'],
    ['{ { threadgroup half4 t[8]; } }', 'threadgroup', 'storage.modifier.address-space'],
    ['{ { threadgroup half4 t[8]; } }', 'half4', 'storage.type.built-in'],
    ['simdgroup_float8x8 m;', 'simdgroup', 'support.type'],
    ['float* t [[threadgroup(0)]], int after', 'threadgroup', 'entity.other.attribute-name'],
    ['float* t [[threadgroup(0)]], int after', 'int', 'storage.type.built-in'],
    ['[[host_name("a" #b)]]', '"a', 'string.quoted'],
    ['uint i [[half_typed\n) { return; }', 'return', 'keyword.control'],
    ['x = 1.5h;', 'h', 'constant.numeric'],
    ['x = 0xFFu + 2.0bf;', 'bf', 'constant.numeric'],
    ['#include <metal_stdlib>', 'metal', 'string.quoted.other.include'],
    ['#define LOAD(x) load(x)', 'LOAD', 'entity.name.function.preprocessor'],
    ['// kernel \\\n device\nfloat', 'device', 'comment.line'],
    ['// kernel\nfloat', 'float', 'storage.type'],
    ['"unfinished\nfloat', 'float', 'storage.type'],
    ['int device_count;', 'device', 'source.metal'],
    ['struct Tile {', 'Tile', 'entity.name.type'],
  ]));

describe('asm strings', () =>
  check([
    ['asm("ds_read_b128 %0, %1 offset:16\\n\\ts_waitcnt lgkmcnt(0)");', 'ds_read', 'instruction.amdgpu'],
    ['asm("ds_read_b128 %0, %1 offset:16\\n\\ts_waitcnt lgkmcnt(0)");', 's_waitcnt', 'instruction.amdgpu'],
    ['asm("ds_read_b128 %0, %1 offset:16\\n\\ts_waitcnt lgkmcnt(0)");', 'lgkmcnt', 'support.type.counter'],
    ['asm("v_mov_b32 v1, %[x]" : [x] "=v"(x)); float', '%[x]', 'variable.parameter.operand'],
    ['asm("v_mov_b32 v1, %[x]" : [x] "=v"(x)); float', 'float', 'storage.type'],
    ['asm("{ @p cp.async.cg.shared.global [%0], [%1], 16; }");', 'cp', 'instruction.ptx'],
    ['asm("{ @p cp.async.cg.shared.global [%0], [%1], 16; }");', '.shared', 'storage.modifier.qualifier'],
    ['asm("add.u32 %0, %1, 1; bar.sync 0;");', 'bar', 'instruction.ptx'],
    ['asm("mma.sync.aligned.m16n8k16 "\n"{%0, %1};");', '%1', 'variable.parameter.operand'],
    ['asm(R"(\n  s_barrier\n)"); float', 's_barrier', 'instruction.amdgpu'],
    ['asm(R"(s_nop 0)"); float', 'float', 'storage.type'],
    ['open("add.cu");', 'add', 'string.quoted'],
    ['log("global_load failed: %d");', 'global', 'string.quoted'],
    ['log("fence");', 'fence', 'string.quoted'],
  ]));

describe('launch comments', () =>
  check([
    ['// @launch grid=(N/128, 4) block=256', '@launch', 'keyword.other.tag'],
    ['// @launch grid=(N/128, 4) block=256', 'block', 'variable.parameter'],
    ['// @launch grid=(N/128, 4) block=256', '256', 'constant.numeric'],
    ['// @buffer C[M,N] out -- the result', 'out', 'storage.modifier'],
    ['// @buffer C[M,N] out -- the result', 'result', 'comment.line'],
    ['/* @size M=4 */ float', 'float', 'storage.type'],
    ['// @size M=4\nfloat', 'float', 'storage.type'],
    ['// mail me @launch time', '@launch', 'comment.line'],
  ]));
