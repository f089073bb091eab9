import './features/activity/graphql.ts';
import './features/approvals/graphql.ts';
import './features/grants/graphql.ts';
import './features/meters/graphql.ts';
import './features/receipts/graphql.ts';
import './features/agents/graphql.ts';
import './features/decisions/graphql/calls.ts';
import './features/decisions/graphql/log.ts';
import './features/events/graphql.ts';
import './features/interventions/graphql.ts';
import './features/keys/graphql.ts';
import './features/organizations/graphql.ts';
import './features/permissions/graphql/edits.ts';
import './features/permissions/graphql/grid.ts';
import './features/sessions/graphql.ts';
import './features/tools/graphql.ts';
import { builder } from './graphql/builder.ts';

export const schema = builder.toSchema();
