import { nodeRef } from '../../graphql/node.ts';
import { accountRows } from './service/accounts.ts';

export const MailAccountRef = nodeRef('MailAccount', accountRows.find);
