import {
  type DocumentNode,
  type FieldNode,
  type FragmentDefinitionNode,
  type GraphQLInputType,
  type GraphQLNamedType,
  type GraphQLSchema,
  type GraphQLType,
  getNamedType,
  getNullableType,
  isInputObjectType,
  isInterfaceType,
  isListType,
  isObjectType,
  Kind,
  type SelectionSetNode,
} from 'graphql';
import { ApiError } from '../common/errors.ts';
import { DEFAULT_PAGE_SIZE, MAX_PAGE_SIZE } from '../service/paging.ts';

export const MAX_REQUEST_BYTES = 4 * 2 ** 20;
export const MAX_TOKENS = 20_000;

const MAX_DEPTH = 20;
const MAX_FIELDS = 1000;
const MAX_ALIASES = 100;
const MAX_COST = 250_000;
const MAX_VARIABLE_VALUES = 20_000;

function within(limit: number, amount: number, what: string) {
  if (amount > limit) throw new ApiError('TOO_LARGE', `The request exceeds the limit of ${limit} ${what}.`);
}

/** A size given as a variable counts as the largest, since the verdict on a document is cached. */
function pageSizeOf(field: FieldNode) {
  const first = field.arguments?.find(({ name }) => name.value === 'first')?.value;
  if (!first) return DEFAULT_PAGE_SIZE;
  return first.kind === Kind.INT ? Math.min(Math.max(Number(first.value), 1), MAX_PAGE_SIZE) : MAX_PAGE_SIZE;
}

/**
 * Refuses a document that would be costly to validate or to run, and stops walking as soon as it knows.
 * The cost is the number of values that the result could hold, with every page full.
 */
export function limitDocument(schema: GraphQLSchema, document: DocumentNode) {
  const fragments = new Map<string, FragmentDefinitionNode>();
  const used = new Set<FragmentDefinitionNode>();
  const open = new Set<SelectionSetNode>();
  const total = { fields: 0, aliases: 0, cost: 0 };

  function walk(set: SelectionSetNode, type: GraphQLNamedType | null | undefined, depth: number, times: number) {
    within(MAX_DEPTH, depth, 'levels of fields');
    for (const selection of set.selections) {
      within(MAX_FIELDS, ++total.fields, 'fields, with fragments written out');
      if (selection.kind !== Kind.FIELD) {
        const fragment = selection.kind === Kind.INLINE_FRAGMENT ? selection : fragments.get(selection.name.value);
        // Validation names an unknown fragment, or one that spreads itself.
        if (!fragment || open.has(fragment.selectionSet)) continue;
        if (fragment.kind === Kind.FRAGMENT_DEFINITION) used.add(fragment);
        const { selectionSet, typeCondition } = fragment;
        open.add(selectionSet);
        walk(selectionSet, typeCondition ? schema.getType(typeCondition.name.value) : type, depth, times);
        open.delete(selectionSet);
        continue;
      }
      if (selection.alias) within(MAX_ALIASES, ++total.aliases, 'aliases');
      // The whole schema is a large answer, and anybody may ask for it.
      total.cost += selection.alias && selection.name.value.match(/^(__schema|types|fields)$/) ? MAX_COST / 4 : times;
      within(MAX_COST, total.cost, 'values in a result; ask for smaller pages with `first`');
      if (!selection.selectionSet) continue;
      const field = isObjectType(type) || isInterfaceType(type) ? type.getFields()[selection.name.value] : undefined;
      const paged = field?.args.some(({ name }) => name === 'first');
      walk(selection.selectionSet, getNamedType(field?.type), depth + 1, paged ? times * pageSizeOf(selection) : times);
    }
  }

  const definitions = document.definitions.filter((definition) => definition.kind === Kind.FRAGMENT_DEFINITION);
  for (const definition of definitions) fragments.set(definition.name.value, definition);
  for (const definition of document.definitions) {
    if (definition.kind !== Kind.OPERATION_DEFINITION) continue;
    total.cost = 0;
    walk(definition.selectionSet, schema.getRootType(definition.operation), 1, 1);
  }
  for (const definition of definitions) if (!used.has(definition)) walk(definition.selectionSet, null, 1, 0);
}

function countValues(type: GraphQLType | undefined, value: unknown): number {
  const inner = getNullableType(type);
  let count = 1;
  if (typeof value !== 'object' || value === null) return count;
  if (isListType(inner)) {
    for (const item of Array.isArray(value) ? value : [value]) {
      count += countValues(inner.ofType, item);
      if (count > MAX_VARIABLE_VALUES) break;
    }
  } else if (isInputObjectType(inner)) {
    const fields = inner.getFields();
    for (const name in value) count += countValues(fields[name]?.type, (value as Record<string, unknown>)[name]);
  }
  return count;
}

/** Coercion makes an error for each wrong value, so their number is bounded first. A JSON value counts as one. */
export function limitVariables(types: readonly [string, GraphQLInputType][], variables: Record<string, unknown>) {
  let count = 0;
  for (const [name, type] of types) count += countValues(type, variables[name]);
  within(MAX_VARIABLE_VALUES, count, 'values in variables');
}
