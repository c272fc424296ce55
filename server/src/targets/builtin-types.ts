/** Scalar and vector types of C++ and of the vendors' headers. The first name of a row is the one shown. */

const row = (names: string): string[] => names.split(', ');

export const INTEGER_TYPES = [
  { bits: 1, signed: false, names: row('bool, _Bool, atomic_bool') },
  { bits: 8, signed: true, names: row('char') },
  { bits: 8, signed: true, names: row('signed char, int8_t') },
  {
    bits: 8,
    signed: false,
    names: row('unsigned char, uchar, uint8_t, byte, __hip_fp8_storage_t, __nv_fp8_storage_t'),
  },
  { bits: 16, signed: true, names: row('short, int16_t') },
  { bits: 16, signed: false, names: row('unsigned short, ushort, uint16_t, char16_t') },
  { bits: 32, signed: true, names: row('int, signed, int32_t, atomic_int, cudaError_t, hipError_t') },
  { bits: 32, signed: false, names: row('unsigned int, unsigned, uint, uint32_t, atomic_uint, char32_t') },
  { bits: 64, signed: true, names: row('long, long long, longlong, int64_t, ptrdiff_t, intptr_t, ssize_t') },
  {
    bits: 64,
    signed: false,
    names: row('unsigned long, unsigned long long, ulong, ulonglong, uint64_t, size_t, uintptr_t, atomic_ulong'),
  },
];

/** The tracer never computes these, so 128-bit integers and packed small floats count among them. */
export const FLOAT_TYPES = [
  { size: 4, names: row('float, atomic_float') },
  { size: 8, names: row('double, long double') },
  { size: 2, names: row('half, __half, _Float16, __fp16') },
  { size: 2, names: row('__nv_bfloat16, nv_bfloat16, bfloat, __bf16, __hip_bfloat16, hip_bfloat16') },
  { size: 1, names: row('__nv_fp8_e4m3, __hip_fp8_e4m3, __hip_fp8_e4m3_fnuz') },
  { size: 1, names: row('__nv_fp8_e5m2, __hip_fp8_e5m2, __hip_fp8_e5m2_fnuz') },
  { size: 1, names: row('__nv_fp8_e8m0') },
  { size: 2, names: row('__nv_fp8x2_e4m3, __hip_fp8x2_e4m3, __hip_fp8x2_e4m3_fnuz') },
  { size: 2, names: row('__nv_fp8x2_e5m2, __hip_fp8x2_e5m2, __hip_fp8x2_e5m2_fnuz') },
  { size: 4, names: row('__nv_fp8x4_e4m3, __hip_fp8x4_e4m3, __hip_fp8x4_e4m3_fnuz') },
  { size: 4, names: row('__nv_fp8x4_e5m2, __hip_fp8x4_e5m2, __hip_fp8x4_e5m2_fnuz') },
  { size: 16, names: row('__int128, unsigned __int128, __int128_t, __uint128_t') },
];

export const VECTOR_ALIASES = new Map([
  ['__half2', 'half2'],
  ['__nv_bfloat162', 'bfloat2'],
  ['nv_bfloat162', 'bfloat2'],
  ['__hip_bfloat162', 'bfloat2'],
]);
