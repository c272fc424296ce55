/** CUDA's calls that copy, wait or synchronise. */
import { EVERYWHERE, form, since, spell, type Availability, type Entry } from './entry';

const SM_70 = since('sm_70', 70);
const ASYNC_FROM_SM_80: Availability = {
  text: 'sm_70 and later; the copy is synchronous before sm_80',
  has: SM_70.has,
};
const COPY_GROUPS = "This thread's `cp.async` groups.";
const COPY = ['destination: shared memory', 'source: global memory', 'size: in bytes'];

export const CUDA_CALLS: Entry[] = [
  {
    names: ['__pipeline_memcpy_async'],
    summary: 'Starts one `cp.async` copy from global to shared memory.',
    tracking: 'Joins the group of the next `__pipeline_commit`, which `__pipeline_wait_prior` retires.',
    available: ASYNC_FROM_SM_80,
    forms: [
      form(
        'void* destination: shared memory, aligned to the size',
        'const void* source: global memory, aligned to the size',
        'size_t size: 4, 8 or 16 bytes; any other size traps',
        'size_t zfill = 0: how many of the last bytes are written as zeros',
      ),
    ],
  },
  {
    names: ['__pipeline_commit'],
    summary: 'Seals the copies issued since the last commit into one group. An empty group counts like any other.',
    tracking: COPY_GROUPS,
    available: ASYNC_FROM_SM_80,
  },
  {
    names: ['__pipeline_wait_prior'],
    summary: 'Retires all but the newest groups, for this thread only. It neither commits nor acts as a barrier.',
    tracking: COPY_GROUPS,
    available: ASYNC_FROM_SM_80,
    forms: [form('size_t prior: how many groups may stay in flight; more than 8 counts as 8')],
  },
  {
    names: ['__pipeline_arrive_on'],
    summary: "Holds an mbarrier's phase open until this thread's earlier copies are done.",
    tracking: "The mbarrier's phase.",
    available: ASYNC_FROM_SM_80,
    forms: [form('__mbarrier_t* barrier: in shared memory')],
  },
  {
    names: ['memcpy_async'],
    summary:
      'Starts a copy from global to shared memory. With a group, all its threads must call it and share the work.',
    tracking: 'The pipeline or barrier that it is given. The cooperative groups form commits a group at each call.',
    available: ASYNC_FROM_SM_80,
    forms: [
      form('group: the threads that share the copy', ...COPY, 'pipeline or barrier: what tracks it; none for `cg::`'),
      form(...COPY, 'pipeline or barrier: what tracks it'),
    ],
  },
  {
    names: ['wait_prior'],
    summary: 'Retires all but the newest N groups, then synchronises the group of threads.',
    tracking: COPY_GROUPS,
    available: ASYNC_FROM_SM_80,
    forms: [form('group: the threads that shared the copies')],
  },
  ...[
    ['producer_acquire', 'Takes the next stage. At block scope it blocks until the consumers have released one.'],
    ['producer_commit', 'Seals the copies into the acquired stage as one batch.'],
    ['consumer_wait', "Retires the oldest batch. Only at block scope does that publish other threads' copies."],
    ['consumer_release', 'Hands the oldest stage back to the producers. At thread scope it does nothing.'],
  ].map(([name, summary]) => ({
    names: [name!],
    summary: summary!,
    tracking: "The `cuda::pipeline`'s batches.",
    available: ASYNC_FROM_SM_80,
  })),
  {
    names: ['cp_async_fence'],
    summary: "CuTe's commit. In spite of its name it waits for nothing.",
    tracking: COPY_GROUPS,
    available: since('sm_80', 80),
  },
  {
    names: ['cp_async_wait'],
    summary: "CuTe's wait: retires all but the newest N groups, and with N = 0 commits first. It is no barrier.",
    tracking: COPY_GROUPS,
    available: since('sm_80', 80),
  },
  {
    names: spell('{load,store}_matrix_sync'),
    summary: 'The whole warp moves a `wmma` fragment from or to memory.',
    tracking: 'None: it is synchronous.',
    available: SM_70,
  },
  {
    names: ['__cvta_generic_to_shared'],
    summary: 'Turns a pointer into the shared-memory address that PTX instructions take.',
    available: EVERYWHERE,
    forms: [form('const void* pointer: into shared memory')],
  },
  {
    names: ['__syncthreads'],
    summary:
      'Every live thread of the block must reach this same call. It publishes finished accesses, and finishes no copy.',
    available: EVERYWHERE,
  },
  {
    names: ['__syncwarp'],
    summary: 'A barrier for lanes of one warp, which publishes their accesses to each other only.',
    available: EVERYWHERE,
    forms: [form('unsigned mask = 0xffffffff: the lanes that take part')],
  },
];
