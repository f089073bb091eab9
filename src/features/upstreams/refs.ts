import { nodeRef } from '../../graphql/node.ts';
import { serverRows } from './service.ts';

export const McpServerRef = nodeRef('McpServer', serverRows.find);
