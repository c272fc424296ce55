import type { Dialect } from '../protocol/findings';
import { FLOAT_TYPES, INTEGER_TYPES, VECTOR_ALIASES } from '../targets/builtin-types';
import { BOOL, FLOAT, floatType, INT, intType, LONG, type Type, UINT, ULONG, vectorOf, VOID } from './types';

const scalars = new Map<string, Type>([VOID, BOOL, INT, UINT, LONG, ULONG, FLOAT].map((type) => [type.name, type]));
function addScalar(names: readonly string[], make: (name: string) => Type): void {
  const [first = ''] = names;
  const type = scalars.get(first) ?? make(first);
  for (const name of names) scalars.set(name, type);
}
for (const { bits, signed, names } of INTEGER_TYPES) addScalar(names, (name) => intType(name, bits, signed));
for (const { size, names } of FLOAT_TYPES) addScalar(names, (name) => floatType(name, size));

const VECTOR_NAME = /^(packed_)?([a-z]+)([1-4]|8|16)(?:x([2-4]))?$/;

/** The type that the language or the vendor's headers give this name. */
export function builtinType(name: string, dialect: Dialect): Type | undefined {
  const scalar = scalars.get(name);
  if (scalar) return scalar;
  const [, packed, element = '', length, rows] = VECTOR_NAME.exec(VECTOR_ALIASES.get(name) ?? name) ?? [];
  const of = scalars.get(element);
  if (!of) return undefined;
  const padded = dialect === 'metal' && !packed;
  return vectorOf(rows ? vectorOf(of, Number(rows), padded) : of, Number(length), padded && !rows);
}
