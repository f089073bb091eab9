import { readFileSync } from 'node:fs';
import { buildClientSchema, buildSchema, getIntrospectionQuery, printSchema } from 'graphql';
import { expect, test } from 'vitest';
import { Client, NODES } from './kit/index.ts';

const printed = readFileSync('schema/schema.graphql', 'utf8').replaceAll('\r\n', '\n');

test('schema/schema.graphql is what the server serves, also without a key', async () => {
  const { data } = await new Client(NODES[0]).send(getIntrospectionQuery({ specifiedByUrl: true }));
  expect(printed, 'Run `npm run schema`').toBe(`${printSchema(buildClientSchema(data))}\n`);
});

test('every type, field, input field and enum value has a description', () => {
  const types = Object.values(buildSchema(printed).getTypeMap()).filter(({ name }) => !name.startsWith('__'));
  const bare = types.flatMap((type) =>
    [type, ...Object.values(type.getFields?.() ?? type.getValues?.() ?? {})]
      .filter(({ description }) => !description?.trim())
      .map(({ name }) => `${type.name}: ${name}`),
  );
  expect(bare).toEqual([]);
});
