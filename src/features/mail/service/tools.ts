import { indexBy } from '../../../common/maps.ts';
import type { ServedTool, ToolSource } from '../../../service/served-tool.ts';
import { SENDING_TOOLS } from '../../mail-sending/service/tools.ts';
import { FILTER_TOOLS } from './filter-tools.ts';
import { MAILBOX_TOOLS } from './mailbox-tools.ts';
import { callersAccount } from './tool.ts';

/** One for each entry of the catalog. */
const TOOLS: ServedTool[] = [...MAILBOX_TOOLS, ...FILTER_TOOLS, ...SENDING_TOOLS];
const BY_NAME = indexBy(TOOLS, ({ definition }) => definition.name);

export const mailTools: ToolSource = {
  list: async (ctx) => ((await callersAccount(ctx)) ? TOOLS : []),
  find: async (_, name) => BY_NAME.get(name),
};
