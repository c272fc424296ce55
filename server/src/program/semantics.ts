import type { Expression, Name, TemplateArgument, TypeNode } from '../source/syntax';
import type { Lookup } from './lookup';
import type { Entity, Scope } from './scopes';
import type { Argument, Constant, Type } from './types';

/** Constant expressions may call functions, so the interpreter evaluates them. */
export interface Evaluator {
  constant(expression: Expression, scope: Scope): Constant;
  typeOf(expression: Expression, scope: Scope): Type;
}

/** The questions that templates, records and overloads ask of each other. */
export interface Semantics {
  readonly lookup: Lookup;
  readonly evaluator: Evaluator;
  entity(name: Name, scope: Scope): Entity | undefined;
  type(node: TypeNode, scope: Scope): Type;
  /** With packs expanded. */
  arguments(nodes: readonly TemplateArgument[], scope: Scope): Argument[];
}

export function isTypeNode(node: TemplateArgument): node is TypeNode {
  return node.kind.endsWith('Type');
}

/** The name that a template argument consists of, whichever way it was parsed. */
export function nameIn(node: TemplateArgument): Name | undefined {
  return node.kind === 'name' || node.kind === 'namedType' ? node.name : undefined;
}

/** The identifier of a name with no qualifier and no template arguments. */
export function plainId(name: Name | undefined): string | undefined {
  const part = name?.parts[0];
  return part && name.parts.length === 1 && !part.args && !name.base && !name.global ? part.id : undefined;
}
