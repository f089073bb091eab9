import { nodeRef } from '../../graphql/node.ts';
import { sessionRows } from './service.ts';

export const SessionRef = nodeRef('Session', sessionRows.find);
