/** The C maths library on doubles. Narrower types round its result. */
import { roundToWhole } from './formats';

const ROOT_PI = Math.sqrt(Math.PI);

/** `exp(x * x) * erfc(x)` for x from 2, by its continued fraction. */
function scaledTail(x: number): number {
  let fraction = x;
  for (let k = 120; k > 0; k--) fraction = x + k / 2 / fraction;
  return 1 / (ROOT_PI * fraction);
}

function erf(x: number): number {
  if (Math.abs(x) >= 2) return Math.sign(x) * (1 - erfc(Math.abs(x)));
  let [term, sum] = [x, x];
  for (let n = 1; n < 40; n++) sum += term *= (2 * x * x) / (2 * n + 1);
  return (2 / ROOT_PI) * Math.exp(-x * x) * sum;
}

function erfc(x: number): number {
  return x >= 2 ? Math.exp(-x * x) * scaledTail(x) : x <= -2 ? 2 - erfc(-x) : 1 - erf(x);
}

function erfcinv(y: number): number {
  if (!(y > 0 && y < 2)) return y === 0 ? Infinity : y === 2 ? -Infinity : NaN;
  if (y > 1) return -erfcinv(2 - y);
  let x = Math.sqrt(-Math.log(y));
  // Newton's method on the logarithm, which is concave, so that it cannot overshoot from this side.
  for (let step = 0; step < 12; step++) x += ((Math.log(erfc(x) / y) * ROOT_PI) / 2) * erfcx(x);
  return x;
}

function erfinv(y: number): number {
  if (!(Math.abs(y) < 0.5)) return Math.sign(y) * erfcinv(1 - Math.abs(y));
  let x = y;
  for (let step = 0; step < 8; step++) x -= (((erf(x) - y) * ROOT_PI) / 2) * Math.exp(x * x);
  return x;
}

function erfcx(x: number): number {
  return x >= 2 ? scaledTail(x) : Math.exp(x * x) * erfc(x);
}

function sinpi(x: number): number {
  const whole = Math.round(x);
  return Math.sin(Math.PI * (x - whole)) * (whole % 2 === 0 ? 1 : -1);
}

/** The coefficients of Stirling's series, the last first. */
const STIRLING = [1 / 156, -691 / 360360, 1 / 1188, -1 / 1680, 1 / 1260, -1 / 360, 1 / 12];

function lgamma(x: number): number {
  if (x === 1 || x === 2 || Math.abs(x) === Infinity) return Number.isFinite(x) ? 0 : Infinity;
  if (x < 0) return Math.log(Math.PI / Math.abs(sinpi(x))) - lgamma(1 - x);
  let product = 1;
  for (; x < 12; x++) product *= x;
  const series = STIRLING.reduce((sum, coefficient) => sum / (x * x) + coefficient) / x;
  return (x - 0.5) * Math.log(x) - x + Math.log(2 * Math.PI) / 2 + series - Math.log(product);
}

function tgamma(x: number): number {
  if (x <= 0 && Number.isInteger(x)) return x === 0 ? 1 / x : NaN;
  if (x < 0) return Math.PI / (sinpi(x) * tgamma(1 - x));
  let product = 1;
  while (x > 2 && x < 172) product *= --x;
  return product * Math.exp(lgamma(x));
}

export function ldexp(x: number, exponent: number): number {
  const third = Math.trunc(Math.max(-2400, Math.min(exponent, 2400)) / 3);
  return x * 2 ** third * 2 ** third * 2 ** (third + (exponent % 3));
}

/** The exponent that `frexp` gives. */
export function exponentOf(x: number): number {
  if (x === 0 || !Number.isFinite(x)) return 0;
  const guess = Math.floor(Math.log2(Math.abs(x)));
  return ldexp(Math.abs(x), -guess) < 1 ? guess : guess + 1;
}

/** What rounding took from a sum. */
export function sumError(a: number, b: number): number {
  const sum = a + b;
  const part = sum - a;
  return a - (sum - part) + (b - part) || 0;
}

/** What rounding took from a product, by Dekker's splitting. */
export function productError(a: number, b: number): number {
  const upper = (x: number) => x * 134217729 - (x * 134217729 - x);
  const [p, q] = [upper(a), upper(b)];
  return p * q - a * b + p * (b - q) + (a - p) * q + (a - p) * (b - q) || 0;
}

const isNegative = (x: number) => x < 0 || Object.is(x, -0);

export const MATHS = {
  sqrt: Math.sqrt,
  cbrt: Math.cbrt,
  exp: Math.exp,
  expm1: Math.expm1,
  log: Math.log,
  log1p: Math.log1p,
  log2: Math.log2,
  log10: Math.log10,
  sin: Math.sin,
  cos: Math.cos,
  tan: Math.tan,
  asin: Math.asin,
  acos: Math.acos,
  atan: Math.atan,
  atan2: Math.atan2,
  sinh: Math.sinh,
  cosh: Math.cosh,
  tanh: Math.tanh,
  asinh: Math.asinh,
  acosh: Math.acosh,
  atanh: Math.atanh,
  hypot: Math.hypot,
  floor: Math.floor,
  ceil: Math.ceil,
  trunc: Math.trunc,
  fabs: Math.abs,
  minimum: Math.min,
  maximum: Math.max,
  erf,
  erfc,
  erfcx,
  erfinv,
  erfcinv,
  lgamma,
  tgamma,
  sinpi,
  add: (a, b) => a + b,
  sub: (a, b) => a - b,
  mul: (a, b) => a * b,
  div: (a, b) => a / b,
  /** The product of two floats is exact in a double. */
  fma: (a, b, c) => a * b + c,
  fmod: (a, b) => a % b,
  remainder: (a, b) => {
    const rest = a % (2 * b);
    return Number.isFinite(b) ? rest - b * roundToWhole(rest / b, 'nearest') : rest;
  },
  fmin: (a, b) => (Number.isNaN(a) ? b : Number.isNaN(b) ? a : Math.min(a, b)),
  fmax: (a, b) => (Number.isNaN(a) ? b : Number.isNaN(b) ? a : Math.max(a, b)),
  fdim: (a, b) => Math.max(a - b, 0),
  copysign: (a, b) => (isNegative(a) === isNegative(b) ? a : -a),
  pow: (a, b) => (a === 1 || (a === -1 && Math.abs(b) === Infinity) ? 1 : a ** b),
  rcp: (x) => 1 / x,
  rsqrt: (x) => 1 / Math.sqrt(x),
  rcbrt: (x) => 1 / Math.cbrt(x),
  rhypot: (a, b) => 1 / Math.hypot(a, b),
  exp2: (x) => 2 ** x,
  exp10: (x) => 10 ** x,
  cospi: (x) => sinpi(0.5 - Math.abs(x % 2)),
  ncdf: (x) => erfc(-x * Math.SQRT1_2) / 2,
  ncdfinv: (x) => -Math.SQRT2 * erfcinv(2 * x),
  logb: (x) => (x !== 0 && Number.isFinite(x) ? exponentOf(x) - 1 : Math.log(Math.abs(x))),
  rint: (x) => roundToWhole(x, 'nearest'),
  round: (x) => roundToWhole(x, 'away'),
  same: (x) => x,
} satisfies Record<string, (...values: number[]) => number>;

export type MathsName = keyof typeof MATHS;

export function isMaths(name: string): name is MathsName {
  return Object.hasOwn(MATHS, name);
}
