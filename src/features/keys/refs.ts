import { builder } from '../../graphql/builder.ts';
import { nodeRef } from '../../graphql/node.ts';
import { keyRows } from './service.ts';
import type { IssuedKey } from './store.ts';

export const ApiKeyRef = nodeRef('ApiKey', keyRows.find);

export const IssuedApiKeyRef = builder.objectRef<IssuedKey>('IssuedApiKey');
