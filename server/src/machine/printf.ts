/** C's format strings. */
import { doubleOf } from '../ir/formats';

const CONVERSION = /%([-+ #0]*)(\d+|\*)?(?:\.(\d*|\*))?(hh|h|ll|l|z|j|t)?([diuoxXcspfFeEgGaA%])/g;
const WIDEST = 100;

function realText(size: number, conversion: string, precision: number, keepsZeros: boolean): string {
  if (!Number.isFinite(size)) return Number.isNaN(size) ? 'nan' : 'inf';
  const scientific = (digits: number) => size.toExponential(digits).replace(/e([-+])(\d)$/, 'e$10$2');
  if (conversion === 'f')
    return size < 1e21 ? size.toFixed(precision) : `${BigInt(size)}${(0).toFixed(precision).slice(1)}`;
  if (conversion !== 'g') return scientific(precision);
  const digits = Math.max(precision, 1) - 1;
  const exponent = Number(size.toExponential(digits).split('e')[1]);
  const text =
    exponent < -4 || exponent > digits ? scientific(digits) : size.toFixed(Math.min(digits - exponent, WIDEST));
  return keepsZeros ? text : text.replace(/(?:\.0*|(\.\d*?)0+)(?=e|$)/, '$1');
}

/** `number` gives the next argument's bits, of 4 or 8 bytes, and `text` the next that is a string. */
export function formatted(format: string, number: (bytes: number) => bigint, text: () => string): string {
  return format.replace(
    CONVERSION,
    (_, flags: string, least?: string, most?: string, length?: string, letter?: string) => {
      const conversion = letter!.toLowerCase();
      if (conversion === '%') return '%';
      const amount = (given: string) => (given === '*' ? Number(BigInt.asIntN(32, number(4))) : Number(given));
      const width = amount(least ?? '0');
      const precision = most === undefined ? undefined : Math.max(0, Math.min(amount(most), WIDEST));
      const plus = flags.includes('+') ? '+' : flags.includes(' ') ? ' ' : '';
      let [sign, body] = ['', ''];
      if (conversion === 's') body = text().slice(0, precision);
      else if (conversion === 'c') body = String.fromCharCode(Number(number(4) & 0xffn));
      else if (conversion === 'p') body = `0x${number(8).toString(16)}`;
      else if ('fega'.includes(conversion)) {
        const bits = number(8);
        const value = doubleOf(Number(bits & 0xffff_ffffn), Number(bits >> 32n));
        [sign, body] = [
          bits >> 63n ? '-' : plus,
          realText(Math.abs(value), conversion, precision ?? 6, flags.includes('#')),
        ];
      } else {
        const bits = length === undefined ? 32 : length === 'h' ? 16 : length === 'hh' ? 8 : 64;
        const signed = conversion === 'd' || conversion === 'i';
        const value = (signed ? BigInt.asIntN.bind(BigInt) : BigInt.asUintN.bind(BigInt))(
          bits,
          number(bits === 64 ? 8 : 4),
        );
        const radix = conversion === 'x' ? 16 : conversion === 'o' ? 8 : 10;
        sign =
          value < 0n
            ? '-'
            : signed
              ? plus
              : flags.includes('#') && value && radix !== 10
                ? radix === 16
                  ? '0x'
                  : '0'
                : '';
        body = (value < 0n ? -value : value).toString(radix).padStart(precision ?? 0, '0');
      }
      const room = Math.min(Math.abs(width), WIDEST);
      const padded =
        flags.includes('-') || width < 0
          ? (sign + body).padEnd(room)
          : flags.includes('0')
            ? sign + body.padStart(room - sign.length, '0')
            : (sign + body).padStart(room);
      return letter === conversion ? padded : padded.toUpperCase();
    },
  );
}
