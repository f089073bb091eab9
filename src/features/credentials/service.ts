import { notFound } from '../../common/errors.ts';
import { newId } from '../../common/ids.ts';
import { present } from '../../common/maps.ts';
import { text, validate } from '../../common/validate.ts';
import { change } from '../../service/change.ts';
import { collection } from '../../service/collection.ts';
import type { Context } from '../../service/context.ts';
import { type Credential, credentials } from './tables.ts';
import { named, sealedAs } from './vault.ts';

const credentialName = text(100).regex(/^[\w.-]+$/, 'must be letters, digits, "_", "." and "-"');
const credentialValue = text(65_536).min(1, 'must not be empty');

export const credentialRows = collection<Credential>({
  noun: 'credential',
  table: credentials,
  scope: 'credentials:read',
  orderBy: 'name',
});

export const setCredential = (ctx: Context, input: { name: string; value: string }) =>
  change(ctx, 'credentials:update', async (tx) => {
    const { actor, organizationId } = ctx.caller;
    const name = validate(credentialName, input.name, 'name');
    const sealed = ctx.vault.seal(organizationId, sealedAs(name), validate(credentialValue, input.value, 'value'));
    const set = { sealed, updatedBy: actor, updatedAt: tx.now };
    const [saved] = await tx.db
      .insert(credentials)
      .values({ ...set, organizationId, id: newId('Credential'), name })
      .onConflictDoUpdate({ target: [credentials.organizationId, credentials.name], set })
      .returning();
    const credential = present(saved);
    tx.record({ type: 'CREDENTIAL_SET', actor, subjectId: credential.id, after: { name } });
    return credential;
  });

export const deleteCredential = (ctx: Context, name: string) =>
  change(ctx, 'credentials:update', async (tx) => {
    const [deleted] = await tx.db.delete(credentials).where(named(tx.organizationId, name)).returning();
    if (!deleted) throw notFound('credential', name);
    tx.record({ type: 'CREDENTIAL_DELETED', actor: ctx.caller.actor, subjectId: deleted.id, before: { name } });
    return deleted.id;
  });
