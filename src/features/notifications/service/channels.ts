import { isDeepStrictEqual } from 'node:util';
import { and, eq } from 'drizzle-orm';
import { ApiError } from '../../../common/errors.ts';
import { newId } from '../../../common/ids.ts';
import { displayName, type Maybe, validate } from '../../../common/validate.ts';
import { change } from '../../../service/change.ts';
import { collection, matching } from '../../../service/collection.ts';
import type { Context } from '../../../service/context.ts';
import type { PageArgs } from '../../../service/paging.ts';
import type { Severity } from '../../interventions/tables.ts';
import { attempt } from '../attempt.ts';
import { TEST_NOTICE } from '../notices.ts';
import { channelOf, inLane, isPending, LEASE_SECONDS, newDelivery } from '../store.ts';
import { type Channel, channels, type Delivery, type DeliveryStatus, deliveries } from '../tables.ts';
import { readTarget } from './targets.ts';

/** Each multiplies the rows that a decision may have to write. */
const MAX_CHANNELS = 20;

export const channelRows = collection<Channel>({
  noun: 'notification channel',
  table: channels,
  scope: 'notifications:read',
  orderBy: 'id',
});

export const deliveryRows = collection<Delivery>({
  noun: 'delivery',
  table: deliveries,
  scope: 'notifications:read',
  orderBy: 'id',
  newestFirst: true,
});

export const listDeliveries = (
  ctx: Context,
  args: PageArgs & { channelId?: Maybe<string>; status?: Maybe<DeliveryStatus> },
) =>
  deliveryRows.page(
    ctx,
    args,
    matching(deliveries.channelId, args.channelId),
    matching(deliveries.status, args.status),
  );

const laneOf = ({ organizationId, id }: Channel) => ({ organizationId, channelId: id });

const logged = ({ name, kind, destination, minSeverity, enabled }: Channel) => ({
  name,
  kind,
  destination,
  minSeverity,
  enabled,
});

export const createChannel = (ctx: Context, input: { name: string; minSeverity?: Maybe<Severity> }) =>
  change(ctx, 'notifications:update', async (tx) => {
    const { actor, organizationId } = ctx.caller;
    const name = validate(displayName, input.name, 'name');
    const { target, destination } = readTarget(ctx.outbound.for(organizationId), input);
    if ((await tx.db.$count(channels, eq(channels.organizationId, organizationId))) >= MAX_CHANNELS) {
      throw new ApiError('TOO_LARGE', `An organization can have at most ${MAX_CHANNELS} notification channels.`);
    }
    const id = newId('NotificationChannel');
    const channel: Channel = {
      organizationId,
      id,
      name,
      kind: target.kind,
      destination,
      sealed: ctx.vault.seal(organizationId, id, JSON.stringify(target)),
      minSeverity: input.minSeverity ?? 'LOW',
      enabled: true,
      createdAt: tx.now,
    };
    tx.append(channels, channel);
    tx.record({ type: 'CHANNEL_CREATED', actor, subjectId: id, after: logged(channel) });
    return { channel, signingSecret: target.kind === 'WEBHOOK' ? target.secret : null };
  });

export const updateChannel = (
  ctx: Context,
  id: string,
  input: { name?: Maybe<string>; minSeverity?: Maybe<Severity>; enabled?: Maybe<boolean> },
) =>
  change(ctx, 'notifications:update', async (tx) => {
    const old = await channelRows.getIn(tx, id);
    const changes = {
      name: validate(displayName, input.name ?? old.name, 'name'),
      minSeverity: input.minSeverity ?? old.minSeverity,
      enabled: input.enabled ?? old.enabled,
    };
    const channel = { ...old, ...changes };
    if (isDeepStrictEqual(channel, old)) return old;
    const lane = laneOf(channel);
    await tx.db.update(channels).set(changes).where(channelOf(lane));
    if (!channel.enabled) {
      await tx.db
        .update(deliveries)
        .set({ status: 'CANCELLED' })
        .where(and(inLane(lane), isPending));
    }
    const { actor } = ctx.caller;
    tx.record({ type: 'CHANNEL_UPDATED', actor, subjectId: id, before: logged(old), after: logged(channel) });
    return channel;
  });

export const deleteChannel = (ctx: Context, id: string) =>
  change(ctx, 'notifications:update', async (tx) => {
    const channel = await channelRows.getIn(tx, id);
    await tx.db.delete(deliveries).where(inLane(laneOf(channel)));
    await tx.db.delete(channels).where(channelOf(laneOf(channel)));
    tx.record({ type: 'CHANNEL_DELETED', actor: ctx.caller.actor, subjectId: id, before: logged(channel) });
    return id;
  });

/** Queues a test that this node has leased already, and sends it once the lock is released. */
export async function testChannel(ctx: Context, id: string): Promise<Delivery> {
  const { channel, delivery } = await change(ctx, 'notifications:update', async (tx) => {
    const channel = await channelRows.getIn(tx, id);
    const event = tx.record({ type: 'CHANNEL_TESTED', actor: ctx.caller.actor, subjectId: id });
    const dueAt = new Date(tx.now.getTime() + LEASE_SECONDS * 1000);
    const delivery = { ...newDelivery(id, event, TEST_NOTICE), attempts: 1, dueAt };
    tx.append(deliveries, delivery);
    return { channel, delivery };
  });
  return (await attempt(ctx, channel, delivery)) ?? { ...delivery, status: 'CANCELLED' };
}
