/** Metal's attributes, and its calls that copy, multiply matrices or synchronise. */
import { EVERYWHERE, form, since, spell, type Availability, type Entry } from './entry';

const METAL_4 = since('Metal 4.0', 400);
const MATRICES: Availability = { text: 'Apple7 (M1, A14) and later GPUs', has: () => true };
const UNDOCUMENTED: Availability = {
  text: 'compilers before macOS 26, as an undocumented intrinsic',
  has: (target) => !METAL_4.has(target),
};

const EVENT = 'Its event. The wait binds only the SIMD-group that issued it, so a threadgroup barrier must follow.';
const FLAGS = 'mem_flags flags: what to publish: `mem_threadgroup`, `mem_device` or both; `mem_none` publishes nothing';
const COPY_1D = form('dst: where to', 'src: where from', 'n_elements: how many elements');
const MATRIX_PLACE = [
  'ulong elements_per_row = 8: the stride of the memory',
  'ulong2 origin = 0: the column and row of the corner',
  'bool transpose = false: whether rows and columns are swapped',
];
const STRIDED = (side: string) => [
  `${side}: the first element`,
  `${side}_per_row: elements from one row to the next`,
  `${side}_stride: elements from one column to the next`,
  `ulong2 ${side}_dims: columns and rows`,
];
const RAW = ['ulong size: of one element', 'ulong alignment: of one element'];
const OFFSET = 'long2 src_offset: the column and row of the corner';
const CLAMP = 'clamp: what fills the part outside the source: zeros, or the edge';

export const METAL_CALLS: Entry[] = [
  {
    names: ['threadgroup_barrier'],
    summary:
      'Every live thread of the threadgroup must reach it. It publishes the memory that it names, and finishes no copy.',
    available: EVERYWHERE,
    forms: [form(FLAGS)],
  },
  {
    names: ['simdgroup_barrier'],
    summary: 'A barrier for one SIMD-group. The others may be anywhere.',
    available: EVERYWHERE,
    forms: [form(FLAGS)],
  },
  {
    names: ['simdgroup_async_copy'],
    summary:
      'One SIMD-group starts a copy between device and threadgroup memory. A copy that nothing reads can hang an M1.',
    tracking: EVENT,
    available: UNDOCUMENTED,
    forms: [COPY_1D, form(...STRIDED('dst'), ...STRIDED('src'), OFFSET, CLAMP)],
  },
  {
    names: ['async_copy'],
    summary: 'Starts a copy between device and threadgroup memory, and keeps its event in this `simdgroup_event`.',
    tracking: EVENT,
    available: UNDOCUMENTED,
    forms: [
      COPY_1D,
      form(
        ...[...STRIDED('dst'), ...STRIDED('src')]
          .filter((one) => !one.includes('_stride'))
          .map((one) => one.replace('ulong2', 'ushort2')),
        'bool transpose = false: whether rows and columns are swapped',
        CLAMP,
      ),
    ],
  },
  {
    names: ['__metal_simdgroup_async_copy_1d'],
    summary: 'The raw intrinsic that starts a copy of a run of elements, and returns its event.',
    tracking: EVENT,
    available: UNDOCUMENTED,
    forms: [[...form(...RAW), ...COPY_1D]],
  },
  {
    names: ['__metal_simdgroup_async_copy_2d'],
    summary: 'The raw intrinsic that starts a copy of a tile, and returns its event.',
    tracking: EVENT,
    available: UNDOCUMENTED,
    forms: [form(...RAW, ...STRIDED('dst'), ...STRIDED('src'), OFFSET, CLAMP)],
  },
  {
    names: ['__metal_wait_simdgroup_events', 'simdgroup_event::wait'],
    summary: 'Retires the copies of some events in a row, for this SIMD-group only.',
    tracking: 'Only the events that it is given.',
    available: UNDOCUMENTED,
    forms: [form('int count: how many events', 'events: the first of them')],
  },
  {
    names: spell('simdgroup_matrix', 'simdgroup_{float,half,bfloat}8x8'),
    summary: 'An 8×8 matrix spread over the lanes of one SIMD-group.',
    available: MATRICES,
  },
  {
    names: ['make_filled_simdgroup_matrix'],
    summary: 'Makes a matrix whose elements are all one value. The constructor sets only the diagonal.',
    available: MATRICES,
    forms: [form('T value: of every element')],
  },
  {
    names: ['simdgroup_load'],
    summary: 'The whole SIMD-group reads a matrix from device or threadgroup memory.',
    tracking: 'None: it is synchronous. Data that other threads wrote needs a barrier first.',
    available: MATRICES,
    forms: [form('matrix: receives the elements', 'const T* source: device or threadgroup memory', ...MATRIX_PLACE)],
  },
  {
    names: ['simdgroup_store'],
    summary: 'The whole SIMD-group writes a matrix to device or threadgroup memory.',
    tracking: 'None: it is synchronous. Any lane may write any element, so readers need a barrier.',
    available: MATRICES,
    forms: [form('matrix: holds the elements', 'T* destination: device or threadgroup memory', ...MATRIX_PLACE)],
  },
  {
    names: ['simdgroup_multiply_accumulate'],
    summary: 'The whole SIMD-group computes d = a × b + c.',
    available: MATRICES,
    forms: [form('d: the result', 'a: the left factor', 'b: the right factor', 'c: the addend, which may be d')],
  },
  {
    names: ['simdgroup_multiply'],
    summary: 'The whole SIMD-group computes d = a × b.',
    available: MATRICES,
    forms: [form('d: the result', 'a: the left factor', 'b: the right factor')],
  },
  {
    names: ['matmul2d_descriptor'],
    summary: 'Describes the tile product that one `matmul2d` computes.',
    available: METAL_4,
    forms: [
      form(
        'int m: rows of the result tile; for SIMD-group scopes a multiple of 8',
        'int n: columns of the result tile; likewise, and m or n must be a multiple of 16',
        'int k = dynamic_length_v<int>: the depth of one `run`: dynamic, or a multiple of 16 (of 32 on macOS 26.1). 0 does not mean dynamic',
        'bool transpose_left = false: whether the left operand is transposed',
        'bool transpose_right = false: whether the right operand is transposed',
        'bool relaxed_precision = false: whether accuracy may be traded for speed',
        'mode matmul_mode = mode::multiply: `multiply`, or `multiply_accumulate` in a loop over K',
      ),
    ],
  },
  {
    names: ['matmul2d'],
    summary: 'A tile product, as `matmul2d<descriptor, scope>`. Every thread of the scope must call its `run`.',
    tracking: 'None, but reading a result in device memory needs a barrier.',
    available: METAL_4,
  },
  {
    names: ['.run'],
    summary: 'Computes the product of a `matmul2d`. Every thread of its scope must call it.',
    available: METAL_4,
    forms: [form('left: an m × k tensor', 'right: a k × n tensor', 'destination: a tensor or a cooperative tensor')],
  },
  {
    names: spell('.{slice,static_slice}'),
    summary:
      'A view of part of a tensor. Extents and offsets go column first: a tile of 64 rows by 32 is `slice<32, 64>`.',
    available: METAL_4,
    forms: [form('int column: of the corner', 'int row: of the corner')],
  },
  ...[
    ['execution_simdgroups', 'The scope of N SIMD-groups. The threadgroup must have exactly that many.'],
    ['execution_simdgroup', 'The scope of one SIMD-group, each of which computes a product of its own.'],
    ['execution_thread', 'The scope of one thread.'],
    ['dynamic_length_v', 'As `dynamic_length_v<int>`, the K that is taken from the operands.'],
    ['tensor_inline', 'Marks a tensor that the kernel builds over a pointer and its extents, column first.'],
    ['get_destination_cooperative_tensor', "Makes a result tile that stays in the registers of the scope's threads."],
    ['get_capacity', 'How many elements of a cooperative tensor this thread may hold.'],
    ['is_valid_element', "Whether one of this thread's slots in a cooperative tensor holds an element."],
    ['get_multidimensional_index', "The column and row of one of this thread's elements of a cooperative tensor."],
  ].map(([name, summary]) => ({ names: [name!], summary: summary!, available: METAL_4 })),
];

/** The inputs that the GPU fills in: each one's name, its widest type and what it holds. */
export const METAL_INPUTS: [name: string, type: string, summary: string][] = [
  ['thread_position_in_grid', 'uint3', "The thread's position among all that were dispatched."],
  ['thread_position_in_threadgroup', 'uint3', "The thread's position in its threadgroup."],
  ['thread_index_in_threadgroup', 'uint', "The thread's number in its threadgroup, with x running fastest."],
  ['thread_index_in_simdgroup', 'uint', 'The lane.'],
  ['thread_index_in_quadgroup', 'uint', 'The lane within its group of four.'],
  ['threadgroup_position_in_grid', 'uint3', "The threadgroup's position in the grid."],
  ['threadgroups_per_grid', 'uint3', 'The size of the grid, in threadgroups.'],
  ['threads_per_grid', 'uint3', 'The size of the grid, in threads.'],
  ['threads_per_threadgroup', 'uint3', 'The size of this threadgroup, which is smaller at a ragged edge.'],
  ['threads_per_simdgroup', 'uint', 'The lanes of a SIMD-group: 32 on Apple GPUs.'],
  ['thread_execution_width', 'uint', 'The older name of `threads_per_simdgroup`.'],
  ['simdgroup_index_in_threadgroup', 'uint', "The SIMD-group's number in its threadgroup."],
  ['simdgroups_per_threadgroup', 'uint', 'The SIMD-groups of this threadgroup.'],
  ['quadgroup_index_in_threadgroup', 'uint', 'The number of this group of four in its threadgroup.'],
  ['quadgroups_per_threadgroup', 'uint', 'The groups of four of this threadgroup.'],
  ['dispatch_threads_per_threadgroup', 'uint3', 'The threadgroup size that was asked for.'],
  ['dispatch_simdgroups_per_threadgroup', 'uint', 'The SIMD-groups of a threadgroup of the size that was asked for.'],
  [
    'dispatch_quadgroups_per_threadgroup',
    'uint',
    'The groups of four of a threadgroup of the size that was asked for.',
  ],
  ['grid_origin', 'uint3', 'The corner of the stage-in region.'],
  ['grid_size', 'uint3', 'The size of the stage-in region.'],
];

export const METAL_ATTRIBUTES: Entry[] = [
  ...METAL_INPUTS.map(([name, type, summary]) => ({
    names: [name],
    summary:
      type === 'uint3' ? `${summary} All the positions and sizes of a kernel must have one vector width.` : summary,
    available: EVERYWHERE,
  })),
  ...[
    ['buffer', 'Binds the argument to a buffer slot.', 'index: from 0 to 30, each used once'],
    ['texture', 'Binds the argument to a texture slot.', 'index: from 0 to 127'],
    ['sampler', 'Binds the argument to a sampler slot.', 'index: from 0 to 15'],
    ['threadgroup', 'Threadgroup memory whose length the host sets, in multiples of 16 bytes.', 'index: its slot'],
    ['function_constant', 'A value that the host fixes when it makes the function.', 'index: its number'],
    ['host_name', 'The name by which the host finds this function or instantiation.', '"name": a string literal'],
    ['max_total_threads_per_threadgroup', 'Promises a limit on the threadgroup size.', 'threads: at most 1024'],
    ['kernel', 'Marks a compute function, as the keyword does.'],
    ['stage_in', 'A struct of inputs that is fetched for each thread.'],
  ].map(([name, summary, parameter]) => ({
    names: [name!],
    summary: summary!,
    available: EVERYWHERE,
    forms: parameter ? [form(parameter)] : undefined,
  })),
];
