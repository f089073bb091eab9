import {
  type DocumentNode,
  type ExecutionResult,
  execute,
  GraphQLError,
  type GraphQLInputType,
  type GraphQLSchema,
  getNamedType,
  getOperationAST,
  Kind,
  type OperationDefinitionNode,
  parse,
  TypeInfo,
  typeFromAST,
  type ValueNode,
  validate,
  visit,
  visitWithTypeInfo,
} from 'graphql';
import { type CompiledQuery, compileQuery, isCompiledQuery } from 'graphql-jit';
import { ApiError } from '../common/errors.ts';
import type { Context } from '../service/context.ts';
import { limitDocument, limitVariables, MAX_TOKENS } from './limits.ts';

export type Variables = Record<string, unknown>;

function parseWithinLimits(query: string) {
  try {
    return parse(query, { maxTokens: MAX_TOKENS });
  } catch (error) {
    if (
      error instanceof RangeError ||
      (error instanceof GraphQLError && / tokens\. Parsing aborted/.test(error.message))
    ) {
      throw new ApiError('TOO_LARGE', `The document exceeds ${MAX_TOKENS} tokens or nests too deeply; use variables.`);
    }
    throw error;
  }
}

/** graphql-jit drops the variables inside a JSON literal: a call would be decided on other arguments than its own. */
function hasJsonLiteral(schema: GraphQLSchema, document: DocumentNode) {
  const types = new TypeInfo(schema);
  let found = false;
  const look = ({ value }: { value: ValueNode }) => {
    found ||= value.kind !== Kind.VARIABLE && getNamedType(types.getInputType())?.name === 'JSON';
  };
  visit(document, visitWithTypeInfo(types, { Argument: look, ObjectField: look }));
  return found;
}

/** A valid operation, compiled on first use. */
export class Operation {
  readonly type: `${OperationDefinitionNode['operation']}`;
  /** It only introspects, which needs no key. */
  readonly keyless: boolean;
  readonly gated: boolean;
  readonly sameForAllAgents: boolean;
  readonly personal: boolean;
  readonly #variableTypes: [string, GraphQLInputType][];
  readonly #interpreted: boolean;
  #compiled: CompiledQuery | ExecutionResult | undefined;

  private constructor(
    readonly schema: GraphQLSchema,
    readonly document: DocumentNode,
    readonly operationName: string | undefined,
    definition: OperationDefinitionNode,
  ) {
    const fields = schema.getRootType(definition.operation)?.getFields() ?? {};
    const roots = definition.selectionSet.selections.map((root) => (root.kind === Kind.FIELD ? root.name.value : ''));
    this.type = definition.operation;
    this.keyless = roots.every((name) => name.startsWith('__'));
    // Compiling introspection would cost more than it saves, and is open to anybody.
    this.#interpreted = this.keyless || hasJsonLiteral(schema, document);
    this.gated = roots.every((name) => fields[name]?.extensions.gated);
    this.sameForAllAgents = roots.every((name) => fields[name]?.extensions.sameForAllAgents);
    this.personal = roots.every((name) => fields[name]?.extensions.personal);
    this.#variableTypes = (definition.variableDefinitions ?? []).map(({ variable, type }) => [
      variable.name.value,
      typeFromAST(schema, type) as GraphQLInputType,
    ]);
  }

  /** Throws an AggregateError for a document that does not validate. */
  static prepare(schema: GraphQLSchema, query: string, operationName: string | undefined) {
    const document = parseWithinLimits(query);
    limitDocument(schema, document);
    const errors = validate(schema, document, undefined, { maxErrors: 10 });
    if (errors.length > 0) throw new AggregateError(errors);
    const definition = getOperationAST(document, operationName);
    if (!definition) throw new GraphQLError("operationName must name one of the document's operations.");
    return new Operation(schema, document, operationName, definition);
  }

  /** The values of the variables that it declares. Any others have been through no check. */
  declared(variables: Variables) {
    return Object.fromEntries(this.#variableTypes.map(([name]) => [name, variables[name]]));
  }

  limit(variables: Variables) {
    limitVariables(this.#variableTypes, variables);
  }

  /** For a subscription, `root` is one value of its stream. */
  run(context: Context | undefined, variables: Variables, root?: unknown): ExecutionResult | Promise<ExecutionResult> {
    const { schema, document, operationName } = this;
    if (this.#interpreted) {
      return execute({
        schema,
        document,
        operationName,
        rootValue: root,
        contextValue: context,
        variableValues: variables,
      });
    }
    this.#compiled ??= compileQuery(schema, document, operationName);
    return isCompiledQuery(this.#compiled) ? this.#compiled.query(root, context, variables) : this.#compiled;
  }
}
