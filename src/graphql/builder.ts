import SchemaBuilder from '@pothos/core';
import { DateTimeResolver, JSONResolver, SafeIntResolver } from 'graphql-scalars';
import type { Context } from '../service/context.ts';

interface Types {
  Context: Context;
  DefaultFieldNullability: false;
  Scalars: {
    ID: { Input: string; Output: string };
    DateTime: { Input: Date; Output: Date };
    JSON: { Input: unknown; Output: unknown };
    SafeInt: { Input: number; Output: number };
  };
}

export type SchemaTypes = PothosSchemaTypes.ExtendDefaultTypes<Types>;

export const builder = new SchemaBuilder<Types>({ defaultFieldNullability: false });

builder.addScalarType('DateTime', DateTimeResolver, { description: 'A moment, such as "2030-01-31T09:00:00Z".' });
builder.addScalarType('JSON', JSONResolver, { description: 'Any JSON value.' });
builder.addScalarType('SafeInt', SafeIntResolver, { description: 'A whole number of up to 53 bits.' });

builder.queryType({ description: 'Reads. Send a key as `Authorization: Bearer KEY`.' });
builder.mutationType({ description: 'Changes. Each commits together with its entry in the audit log.' });
builder.subscriptionType({ description: 'Live streams, over graphql-ws or server-sent events.' });

/** An enum from its values' descriptions. */
export function enumOf<V extends string>(name: string, description: string, values: Record<V, string>) {
  const described = Object.entries<string>(values).map(([value, text]) => [value, { value, description: text }]);
  const ref = builder.enumType(name, { description, values: Object.fromEntries(described) as Record<V, { value: V }> });
  return ref as unknown as PothosSchemaTypes.EnumRef<SchemaTypes, V, V>;
}

/** Marks a root field that answers nothing before it has checked the key under the lock, as the gate does. */
export const GATED = { gated: true };

/** Marks a subscription whose result cannot depend on which agent asks. */
export const SAME_FOR_ALL_AGENTS = { sameForAllAgents: true };

/** Marks a subscription whose values are made for one subscriber, so that their results are not kept for others. */
export const PERSONAL = { personal: true };

/** The resolver of a subscription whose stream yields the field's value. */
export const itself = <T>(value: T) => value;
