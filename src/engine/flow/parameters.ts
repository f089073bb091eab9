import { z } from 'zod';
import { own, quote } from './source.ts';

const size = z.int().min(0).optional();
const bound = z.number().optional();
const scalar = z.union([z.string(), z.number(), z.boolean()]);

/** The subset of JSON Schema that a rule's `parameters` may use. */
export const parametersSchema = z.strictObject({
  type: z.enum(['object', 'array', 'string', 'integer', 'number', 'boolean', 'null']),
  description: z.string().optional(),
  get properties() {
    return z.record(z.string(), parametersSchema).optional();
  },
  required: z.array(z.string()).optional(),
  additionalProperties: z.boolean().optional(),
  get items() {
    return parametersSchema.optional();
  },
  const: scalar.optional(),
  enum: z.array(scalar).min(1).optional(),
  minLength: size,
  maxLength: size,
  minItems: size,
  maxItems: size,
  minimum: bound,
  maximum: bound,
  exclusiveMinimum: bound,
  exclusiveMaximum: bound,
});

export type ParameterSchema = z.infer<typeof parametersSchema>;

function hasType(value: unknown, type: ParameterSchema['type']) {
  if (type === 'integer') return Number.isInteger(value);
  return type === (value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value);
}

function outside(amount: number, least = -Infinity, most = Infinity) {
  if (amount < least) return `at least ${least}`;
  return amount > most ? `at most ${most}` : undefined;
}

function expectation(schema: ParameterSchema, value: unknown) {
  if (!hasType(value, schema.type)) return `of type ${schema.type}`;
  if (schema.const !== undefined && value !== schema.const) return JSON.stringify(schema.const);
  if (schema.enum?.every((choice) => choice !== value)) return `one of ${JSON.stringify(schema.enum)}`;
  if (typeof value === 'number') {
    if (value <= (schema.exclusiveMinimum ?? -Infinity)) return `more than ${schema.exclusiveMinimum}`;
    if (value >= (schema.exclusiveMaximum ?? Infinity)) return `less than ${schema.exclusiveMaximum}`;
    return outside(value, schema.minimum, schema.maximum);
  }
  if (typeof value === 'string' && (schema.minLength ?? schema.maxLength) !== undefined) {
    return outside([...value].length, schema.minLength, schema.maxLength)?.concat(' characters long');
  }
  return Array.isArray(value)
    ? outside(value.length, schema.minItems, schema.maxItems)?.concat(' items long')
    : undefined;
}

/** The first way in which a value breaks the schema. */
export function violation(schema: ParameterSchema, value: unknown, path = 'arguments'): string | undefined {
  const expected = expectation(schema, value);
  if (expected) return `${quote(path)} must be ${expected}.`;
  if (typeof value !== 'object' || value === null) return undefined;
  const missing = schema.required?.find((name) => !Object.hasOwn(value, name));
  if (missing !== undefined) return `${quote(`${path}.${missing}`)} is required.`;
  const isList = Array.isArray(value);
  for (const [key, item] of Object.entries(value)) {
    const inner = isList ? schema.items : own(schema.properties ?? {}, key);
    if (!inner && !isList && !schema.additionalProperties) return `${quote(`${path}.${key}`)} is not allowed.`;
    const found = inner && violation(inner, item, `${path}.${key}`);
    if (found) return found;
  }
  return undefined;
}
