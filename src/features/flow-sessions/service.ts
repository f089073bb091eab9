import { eq } from 'drizzle-orm';
import { distinct, present } from '../../common/maps.ts';
import { batched } from '../../service/batched.ts';
import { collection } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import type { PageArgs } from '../../service/paging.ts';
import { compileVersion } from '../flow/compiled.ts';
import { readOrganization } from '../organizations/store.ts';
import type { Session } from '../sessions/tables.ts';
import { freshFlow, readFlows, readVersions } from './store.ts';
import { type FlowStep, flowSteps } from './tables.ts';

const stepRows = collection<FlowStep>({
  noun: 'step',
  table: flowSteps,
  scope: 'decisions:read',
  own: (agentId) => eq(flowSteps.agentId, agentId),
  orderBy: 'number',
  newestFirst: true,
});

export const listSteps = (ctx: Context, session: Session, args: PageArgs) =>
  stepRows.page(ctx, args, eq(flowSteps.sessionId, session.id));

/** For sessions that the caller has already been shown. A label can quote arguments, so it is read like a decision. */
export const trajectoryOf = batched(async (ctx, sessions: readonly Session[]) => {
  stepRows.visible(ctx);
  const { db } = ctx;
  const reader = { db, organizationId: ctx.caller.organizationId };
  const [flows, versions, { internalDomains }] = await Promise.all([
    readFlows(reader, distinct(sessions.map(({ id }) => id))),
    readVersions(reader, distinct(sessions.map(({ flowVersionId }) => flowVersionId))),
    readOrganization(db, reader.organizationId),
  ]);
  return sessions.map(
    ({ id, flowVersionId }) =>
      (flows.get(id) ?? freshFlow(compileVersion(present(versions.get(flowVersionId)), internalDomains))).trajectory,
  );
});
