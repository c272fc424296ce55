/** Making objects: declarations' initialisers, constructors, braced lists and user conversions. */
import type { Actual } from '../../program/overloads';
import { CONSTRUCTORS, CONVERSIONS, lastId, type Scope } from '../../program/scopes';
import { baseOffset, extentOf, type Field, pointerTo, type RecordType, type Type } from '../../program/types';
import type { FunctionDeclaration, Span } from '../../source/syntax';
import { CLEAN } from '../values/taint';
import {
  type Braces,
  int,
  NULL,
  type Operand,
  type Place,
  place,
  pointer,
  sharedIn,
  unknown,
  type Value,
  varies,
} from '../values/values';
import { convert, elementsOf, plus, vectorFrom } from './conversions';
import { scalarsOf } from './inputs';
import type { Machine } from './machine';
import { isAggregate, load, store } from './memory';
import { use } from './pending';

const MAX_CONSTRUCTED = 64;
const SPACES = { private: 'thread', shared: 'threadgroup', global: 'device', constant: 'constant', null: undefined };

export function actualOf(operand: Operand): Actual {
  const { type } = operand;
  if (type.kind !== 'pointer')
    return { type, space: operand.kind === 'place' ? SPACES[operand.storage.space] : undefined };
  const held =
    operand.kind === 'place' && typeof operand.offset === 'number' ? operand.storage.get(operand.offset) : operand;
  return { type, space: held?.kind === 'pointer' ? SPACES[held.storage.space] : type.space };
}

export function read(m: Machine, operand: Operand, at: Span): Value {
  if (operand.kind !== 'place') return operand;
  const { type, storage, offset, taint, volatile } = operand;
  if (type.kind !== 'array') return load(m, operand, at);
  const space = m.target.dialect === 'metal' ? SPACES[storage.space] : undefined;
  return pointer(pointerTo(type.of, { volatile, space }), storage, offset, taint);
}

export function part(whole: Place, type: Type, offset: number): Place {
  return place(type, whole.storage, plus(whole.offset, offset), whole.taint, whole.volatile);
}

export function temporary(m: Machine, type: Type, name = ''): Place {
  return place(type, m.newPrivate(name, type), 0);
}

/** Host code is run again with a variable that a `switch` tests set to one case, so that sizes made from it are known. */
export function pin(m: Machine, { storage, type }: Place): void {
  const value = m.sample.values.get(storage.name);
  if (value !== undefined && storage.first?.kind !== 'int')
    storage.first = int(value, type.kind === 'int' ? type : undefined);
}

export function materialise(m: Machine, operand: Operand, at: Span): Place {
  if (operand.kind === 'place') return operand;
  const held = temporary(m, operand.type);
  store(m, held, operand, at);
  return held;
}

/** What a reference of this type binds to. */
export function referTo(m: Machine, operand: Operand, type: Type, at: Span): Place {
  if (operand.kind === 'place') {
    const loose = type.kind === 'opaque' || (type.kind === operand.type.kind && type.kind === 'pointer');
    if (operand.type === type || loose) return operand;
    const offset = operand.type.kind === 'opaque' || type.kind === 'array' ? 0 : baseOffset(operand.type, type);
    if (offset !== undefined) return part(operand, type, offset);
  }
  return materialise(m, coerce(m, operand, type, at), at);
}

export function coerce(m: Machine, operand: Operand, type: Type, at: Span): Value {
  const from = operand.type;
  if (from === type || (type.kind === 'opaque' && operand.kind !== 'braces')) return read(m, operand, at);
  if (from.kind === 'record') {
    const converted = throughConversion(m, operand, from, type, at);
    if (converted) return converted;
  }
  if (operand.kind !== 'braces' && (type.kind !== 'record' || from.kind === 'opaque'))
    return convert(m, read(m, operand, at), type, at);
  const made = temporary(m, type);
  initialise(m, made, operand, at);
  return load(m, made, at);
}

/** The type that a struct's first conversion operator gives, if it has one. */
export function convertsTo(m: Machine, from: Type): Type | undefined {
  const found = from.kind === 'record' ? m.program.resolver.lookup.member(CONVERSIONS, from.scope) : undefined;
  const [overload] = found?.kind === 'functions' ? found.overloads : [];
  return overload && m.program.overloads.instantiate(overload, [])?.returns;
}

function throughConversion(m: Machine, operand: Operand, from: RecordType, type: Type, at: Span): Value | undefined {
  const offset = baseOffset(from, type);
  if (offset !== undefined) return load(m, part(materialise(m, operand, at), type, offset), at);
  const found = m.program.resolver.lookup.member(CONVERSIONS, from.scope);
  const instances = (found?.kind === 'functions' ? found.overloads : []).flatMap(
    (overload) => m.program.overloads.instantiate(overload, overload.declaration.template ? [type] : []) ?? [],
  );
  const instance =
    instances.find(({ returns }) => returns === type) ?? (type.kind === 'record' ? undefined : instances[0]);
  if (!instance) return undefined;
  const result = m.invoke({ instance, self: materialise(m, operand, at) }, [], at);
  return convert(m, read(m, result, at), type, at);
}

/** Initialises from one operand, which may be a braced list. */
export function initialise(m: Machine, target: Place, operand: Operand, at: Span): void {
  const { type } = target;
  if (type.kind === 'reference') {
    const to = referTo(m, operand, type.to, at);
    return store(m, target, pointer(type, to.storage, to.offset, to.taint), at);
  }
  if (operand.kind === 'braces') return construct(m, target, operand.items, true, at);
  if (type.kind === 'array' && operand.kind === 'place') return store(m, target, load(m, operand, at), at);
  const needsConstructor =
    type.kind === 'record' && operand.type.kind !== 'opaque' && baseOffset(operand.type, type) === undefined;
  if (needsConstructor && type.scope.names?.has(CONSTRUCTORS))
    return construct(m, target, [{ value: operand }], false, at);
  store(m, target, needsConstructor ? unknown(type) : coerce(m, operand, type, at), at);
}

export function construct(m: Machine, target: Place, items: Braces['items'], braced: boolean, at: Span): void {
  const { type } = target;
  const args = items.map(({ value }) => value);
  const [only] = args.length === 1 && !items[0]?.field ? args : [];
  if (
    only &&
    only.kind !== 'braces' &&
    (baseOffset(only.type, type) !== undefined || (!isAggregate(type) && type.kind !== 'opaque'))
  ) {
    return store(m, target, coerce(m, only, type, at), at);
  }
  const constructors = type.kind === 'record' ? type.scope.names?.get(CONSTRUCTORS) : undefined;
  if (constructors?.kind === 'functions') {
    const choice = m.program.overloads.choose(constructors.overloads, [], args.map(actualOf));
    if (choice?.instance.declaration.defined) m.invoke({ instance: choice.instance, self: target }, args, at);
    else if (args.length) store(m, target, opaqueFrom(m, type, args, at), at);
    else initialiseMembers(m, target, undefined, at);
  } else if (type.kind === 'vector' && !items.some(({ field }) => field)) {
    store(m, target, makeVector(m, type, args, braced, at), at);
  } else if (type.kind === 'record' || type.kind === 'array') {
    zero(m, target, at);
    fill(m, target, [...items], at);
  } else if (type.kind === 'opaque') store(m, target, opaqueFrom(m, type, args, at), at);
  else if (only) initialise(m, target, only, at);
  else store(m, target, convert(m, int(0), type, at), at);
}

/** An object of a type that is not in view keeps hold of any shared memory that it was given. */
function opaqueFrom(m: Machine, type: Type, args: readonly Operand[], at: Span): Value {
  const values = args.map((one) =>
    one.kind === 'place' && one.type.kind === 'opaque' && one.storage.space === 'shared' ? undefined : read(m, one, at),
  );
  const [only] = values;
  if (values.length === 1 && only?.kind === 'unknown' && only.type.kind === 'opaque') return only;
  for (const value of values) if (value) use(m, value, at);
  const origin = args.map((one, index) => sharedIn(values[index] ?? one)).find(Boolean);
  return unknown(
    type,
    values.some((value) => !value || varies(value)),
    CLEAN,
    origin,
  );
}

export function makeVector(
  m: Machine,
  type: Type & { kind: 'vector' },
  args: readonly Operand[],
  braced: boolean,
  at: Span,
): Value {
  const values = args.map((one) =>
    one.kind === 'braces' || one.type.kind === 'record' ? coerce(m, one, type.of, at) : read(m, one, at),
  );
  const [only] = values;
  if (only && values.length === 1 && (!braced || only.type.kind === 'vector' || m.target.dialect === 'metal'))
    return convert(m, only, type, at);
  const given = values.flatMap((value) => (type.of.kind === 'vector' ? [value] : elementsOf(value)));
  const elements = Array.from({ length: type.length }, (_, index) => convert(m, given[index] ?? int(0), type.of, at));
  return vectorFrom(elements, type.of, type);
}

function zero(m: Machine, target: Place, at: Span): void {
  for (const { type, offset } of scalarsOf(target.type)) {
    store(
      m,
      part(target, type, offset),
      type.kind === 'pointer' ? pointer(type, NULL, 0, CLEAN) : convert(m, int(0), type, at),
      at,
    );
  }
}

/** Takes from the front of `items` what an aggregate needs, braces elided or not. */
function fill(m: Machine, target: Place, items: { field?: string; value: Operand }[], at: Span): void {
  const { type } = target;
  const one = (member: Place): void => {
    const { value } = items[0]!;
    const plain =
      member.type.kind === 'array' || (member.type.kind === 'record' && !member.type.scope.names?.has(CONSTRUCTORS));
    const scalar = value.type.kind === 'int' || value.type.kind === 'float' || value.type.kind === 'pointer';
    const before = items.length;
    if (plain && scalar && !items[0]?.field) fill(m, member, items, at);
    else initialise(m, member, value, at);
    if (items.length === before) items.shift();
  };
  if (type.kind === 'array') {
    for (let index = 0; items.length && index < (type.length ?? Infinity); index++)
      one(part(target, type.of, index * extentOf(type.of)));
  } else if (type.kind === 'record') {
    for (const field of type.layout().fields) {
      const named = items[0]?.field;
      if (items.length && (!named || named === field.name)) one(part(target, field.type, field.offset));
      else if (field.declaration?.value) initialiseField(m, target, field, type.scope, at);
    }
  }
}

const constructed = new WeakMap<Type, boolean>();

/** Whether a declaration with no initialiser gives the object any integer or pointer. */
function hasDefaults(type: Type): boolean {
  let known = constructed.get(type);
  if (known === undefined) {
    const own =
      type.kind === 'record' &&
      (type.scope.names?.has(CONSTRUCTORS) ||
        type.layout().fields.some((field) => field.declaration?.value ?? hasDefaults(field.type)));
    constructed.set(
      type,
      (known = type.kind === 'array' ? hasDefaults(type.of) : Boolean(own) && scalarsOf(type).length > 0),
    );
  }
  return known;
}

export function defaultConstruct(m: Machine, target: Place, at: Span): void {
  const { type } = target;
  if (!hasDefaults(type)) return;
  if (type.kind === 'array') {
    for (let index = 0; index < Math.min(type.length ?? 0, MAX_CONSTRUCTED); index++) {
      defaultConstruct(m, part(target, type.of, index * extentOf(type.of)), at);
    }
  } else if (type.kind === 'record' && type.scope.names?.has(CONSTRUCTORS)) construct(m, target, [], false, at);
  else initialiseMembers(m, target, undefined, at);
}

function initialiseField(m: Machine, self: Place, field: Field, scope: Scope, at: Span): void {
  const member = part(self, field.type, field.offset);
  const value = field.declaration?.value;
  if (!value) return defaultConstruct(m, member, at);
  const { scope: outer, frame } = m;
  m.scope = scope;
  m.frame = { ...frame, self };
  initialise(m, member, m.evaluate(value), at);
  Object.assign(m, { scope: outer, frame });
}

/** Runs a constructor's initialiser list, and the defaults of the members that it leaves out. */
export function initialiseMembers(
  m: Machine,
  self: Place,
  constructor: FunctionDeclaration | undefined,
  at: Span,
): void {
  const { type } = self;
  if (type.kind !== 'record') return;
  const listed = constructor?.initialisers ?? [];
  const run = (target: Place, { args, braced, at: own }: FunctionDeclaration['initialisers'][number]): void => {
    const items = args.map((arg) => ({ value: m.evaluate(arg) }));
    if (target.type.kind === 'reference' && items[0]) initialise(m, target, items[0].value, own);
    else construct(m, target, items, braced, own);
  };
  const typeOf = ({ name }: (typeof listed)[number]): Type | undefined =>
    m.program.resolver.typeNamed(name, type.scope);
  const delegation =
    listed.length === 1 && listed.find((one) => lastId(one.name) === type.declaration.name && typeOf(one) === type);
  if (delegation) return run(self, delegation);
  for (const field of type.layout().fields) {
    const given = listed.find((one) =>
      field.declaration ? lastId(one.name) === field.name : typeOf(one) === field.type,
    );
    if (given) run(part(self, field.type, field.offset), given);
    else initialiseField(m, self, field, type.scope, at);
  }
}
