import { nodeRef } from '../../graphql/node.ts';
import { findTool, findToolByName } from './service/queries.ts';

export const ToolRef = Object.assign(nodeRef('Tool', findTool), { named: findToolByName });
