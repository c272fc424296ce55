import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { completionsAt } from '../../server/src/features/completion';
import { cursorAt } from '../../server/src/features/cursor';
import { hoverAt } from '../../server/src/features/hover';
import { codeSpan } from '../../server/src/features/markdown';
import { signaturesAt } from '../../server/src/features/signatures';
import { assumedTarget, findTarget } from '../../server/src/targets/architectures';

/** `|` marks the cursor. */
const at = (target, marked, unserved = true) => ({
  text: marked.replace('|', ''),
  offset: marked.indexOf('|'),
  target: findTarget(target) ?? assumedTarget(target),
  unserved,
});
const labels = (...point) => completionsAt(at(...point)).items.map(({ label }) => label);
const hover = (...point) => hoverAt(at(...point))?.markdown;

function parameter(...point) {
  const help = signaturesAt(at(...point));
  const signature = help?.signatures[help.active];
  return signature?.label.slice(...signature.parameters[help.argument].range);
}

describe('the cursor', () => {
  test.each([
    ['asm volatile("s_wait|', 'asm'],
    ['__asm__ __volatile__("a\\n" /* x */\n "b|', 'asm'],
    ['#define W asm volatile( \\\n "cp.|', 'asm'],
    ['asm(R"(\n ds_|', 'asm'],
    ['asm("a \\" |', 'asm'],
    ['asm("x" : "=|', 'string'],
    ['asm volatile("x" ::: "mem|', 'string'],
    ['asm volatile("x" :: "|', 'string'],
    ['printf("asm(|', 'string'],
    ['asm("x"); f(|', 'code'],
    ["c = '\"'; n = 1'000; |", 'code'],
    ['// asm("|', 'comment'],
    ['/* a\n}\n asm("|', 'comment'],
    ['/* a */|', 'code'],
    ['uint i [[thread|', 'attribute'],
    ['uint i [[buffer(0)]], |', 'code'],
    ['x = a[b[0]] + |', 'code'],
  ])('%j is in %s', (marked, within) => {
    expect(cursorAt(marked.replace('|', ''), marked.indexOf('|')).within).toBe(within);
  });
});

describe('hover', () => {
  test("names an AMD load's counter for the target", () => {
    const load = 'asm volatile("s_nop 0\\n\\tds_re|ad_b128 %0, %1");';
    expect(hover('gfx942', load)).toContain('raises `lgkmcnt` (retires in order)');
    expect(hover('gfx1201', load)).toContain('raises `dscnt`');
    expect(hover('gfx942', 'asm("s_load_dw|ord %0, %1, 0")')).toContain('only a count of 0 covers it');
    expect(hover('gfx942', 'asm("global_atomic_a|dd %0, %1, off")')).toContain('raises `vmcnt`');
  });

  test('decodes a raw immediate for the target', () => {
    expect(hover('gfx942', '__builtin_amdgcn_s_waitcnt(0xC0|7F);')).toContain('`lgkmcnt(0)`');
    expect(hover('gfx1100', '__builtin_amdgcn_s_waitcnt(0xC0|7F);')).toContain('`vmcnt(48) lgkmcnt(7)`');
    expect(hover('gfx942', 'asm("s_waitcnt 0x0F|70")')).toContain('`vmcnt(0)`');
  });

  test('says when the target lacks an instruction', () => {
    const product = 'asm("wgmma.mma_as|ync.sync.aligned.m64n8k16.f32.f16.f16 {%0}")';
    expect(hover('sm_80', product)).toContain('Not on sm_80');
    expect(hover('sm_90a', product)).not.toContain('Not on');
  });

  test('tells the bulk groups from the plain ones', () => {
    expect(hover('sm_90', 'asm("cp.async.bulk.wait_|group.read 0;")')).toContain('bulk groups');
    expect(hover('sm_90', 'asm("cp.as|ync.cg.shared.global.L2::128B [%0], [%1], 16;")')).toContain('commit_group');
  });

  test('leaves ordinary names, comments and other dialects alone', () => {
    expect(hover('gfx942', 'int global_load_dw|ord = 0;')).toBeUndefined();
    expect(hover('sm_90', '// __sync|threads')).toBeUndefined();
    expect(hover('sm_90', 'simdgroup_lo|ad(a, b);')).toBeUndefined();
    expect(hover('metal4.0', 'loader.ru|n();')).toBeUndefined();
  });

  test("stands back from Metal's attributes where another server has them", () => {
    const attribute = 'uint i [[thread_index_in_si|mdgroup]]';
    expect(hover('metal3.1', attribute)).toContain('The lane');
    expect(hover('metal3.1', attribute, false)).toBeUndefined();
  });

  test('keeps backticks in a name from ending its span', () => {
    expect(codeSpan('a`[x](y)``b')).toBe('``` a`[x](y)``b ```');
  });
});

describe('completion', () => {
  test('offers what the target has', () => {
    expect(labels('gfx942', 'asm volatile("|')).toContain('ds_read_b128');
    expect(labels('gfx942', 'asm volatile("|')).not.toContain('s_wait_dscnt');
    expect(labels('gfx1201', 'asm volatile("s_nop 0\\n\\ts_w|')).toContain('s_wait_dscnt');
    expect(labels('hip', 'asm volatile("s_w|')).toContain('s_wait_dscnt');
  });

  test('replaces the whole of a dotted mnemonic', () => {
    const point = at('sm_80', 'asm("{ .reg .pred p; @p cp.async.c|');
    const { start, items } = completionsAt(point);
    expect(point.text.slice(start)).toBe('cp.async.c');
    expect(items.map(({ label }) => label)).toContain('cp.async.commit_group');
  });

  test('offers counters after s_waitcnt, and nothing among other operands', () => {
    expect(labels('gfx942', 'asm("s_waitcnt vmcnt(0) l|')).toEqual(['vmcnt', 'lgkmcnt', 'expcnt']);
    expect(labels('gfx942', 'asm("s_waitcnt vmcnt(|')).toEqual([]);
    expect(labels('gfx942', 'asm("ds_read_b32 %0, |')).toEqual([]);
  });

  test("offers Metal's attributes and calls", () => {
    expect(labels('metal3.1', 'kernel void k(uint i [[|')).toContain('thread_position_in_grid');
    expect(labels('metal3.1', 'simdgroup_m|')).toEqual([
      'simdgroup_matrix',
      'simdgroup_multiply_accumulate',
      'simdgroup_multiply',
    ]);
    expect(labels('metal4.0', 'matmul2d<d, s> op; op.ru|')).toEqual(['run']);
    expect(labels('metal3.1', 'x = |')).toEqual([]);
  });
});

describe('signature help', () => {
  test('names all seven parameters of matmul2d_descriptor', () => {
    const names = Array.from(
      { length: 7 },
      (_, count) =>
        /\w+ (\w+)/.exec(
          parameter('metal4.0', `auto d = mpp::tensor_ops::matmul2d_descriptor(${'f<1, 2>(3, 4), '.repeat(count)}|`),
        )[1],
    );
    expect(names).toEqual(['m', 'n', 'k', 'transpose_left', 'transpose_right', 'relaxed_precision', 'matmul_mode']);
  });

  test.each([
    ['metal4.0', 'constexpr matmul2d_descriptor tile(64, |', 'int n'],
    ['metal3.1', 'simdgroup_load(m, p, stride(|', 'ulong elements_per_row = 8'],
    ['metal3.1', 'simdgroup_event::wait(2, |', 'events'],
    ['metal3.1', 'event.async_copy(a, 8, d, b, |', 'src_per_row'],
    ['metal3.1', 'device float* a [[buffer(|', 'index'],
    ['sm_80', '__pipeline_memcpy_async(a, b, |', 'size_t size'],
    ['sm_80', 'asm("cp.async.cg.shared.global [%0], " "[%1], |', 'size'],
    ['sm_80', 'asm("ldmatrix.sync.aligned.x4.m8n8.shared.b16 {%0, %1, %2, %3}, |', '[row]'],
    ['gfx942', 'asm("global_load_dwordx4 %0, %1, |', 'saddr'],
    ['sm_80', '__pipeline_memcpy_async(a, b;\n f(|', undefined],
  ])('%s: %j', (target, marked, expected) => expect(parameter(target, marked)).toBe(expected));
});

test('no half-typed text makes any of them throw', () => {
  const pieces = [
    'asm(',
    '"',
    'R"(',
    '\\',
    '\n',
    '}',
    '[[',
    ']',
    '(',
    ')',
    '/*',
    '//',
    ',',
    ' ',
    's_waitcnt ',
    'cp.',
    '0x',
    '<',
    'é',
  ];
  const texts = fc.array(fc.constantFrom(...pieces), { maxLength: 20 }).map((parts) => parts.join(''));
  const property = fc.property(texts, texts, fc.constantFrom('gfx942', 'sm_90a', 'metal4.0'), (left, right, target) => {
    const point = at(target, `${left}|${right}`);
    signaturesAt(point);
    expect(hoverAt(point)?.start ?? 0).toBeLessThanOrEqual(point.offset);
    expect(completionsAt(point).start).toBeLessThanOrEqual(point.offset);
  });
  fc.assert(property, { seed: 1, numRuns: 2000 });
});
