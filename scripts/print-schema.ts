import { mkdirSync, writeFileSync } from 'node:fs';
import { printSchema } from 'graphql';
import { schema } from '../src/schema.ts';

mkdirSync('schema', { recursive: true });
writeFileSync('schema/schema.graphql', `${printSchema(schema)}\n`);
