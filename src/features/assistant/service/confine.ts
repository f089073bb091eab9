import { holds } from '../../../auth/caller.ts';
import type { Scope } from '../../../auth/scopes.ts';
import { ApiError } from '../../../common/errors.ts';
import { Outbound } from '../../../common/outbound.ts';
import { type Binding, FlowError } from '../../../engine/flow/index.ts';
import type { Context } from '../../../service/context.ts';
import { Vault } from '../../credentials/vault.ts';
import { compileVersion, loadWith } from '../../flow/compiled.ts';
import { cleanSource, libraryOf, readSurroundings } from '../../flow/draft.ts';

export const READING_RIGHTS: readonly Scope[] = [
  'agents:read',
  'decisions:read',
  'diagnostics:read',
  'flowPolicy:read',
  'permissions:read',
  'policies:read',
  'rules:read',
];

const RIGHTS: readonly Scope[] = [...READING_RIGHTS, 'proposals:create'];

class NoWayOut extends Outbound {
  override for(): never {
    throw new Error("The configuration agent's drafts cannot ask an external.");
  }
}

/** What the agent's tools run as, whatever its user holds: it can read and propose, with no network and no secrets. */
export function confine(ctx: Context): Context {
  const { caller } = ctx;
  const actor = { ...caller.actor, name: `Configuration agent for ${caller.actor.name}` };
  return {
    ...ctx,
    caller: { ...caller, actor, role: 'CUSTOM', scopes: RIGHTS.filter((scope) => holds(caller, scope)) },
    outbound: new NoWayOut([], ''),
    vault: new Vault(undefined),
  };
}

const route = ({ kind, name, url, tokenEnv }: Binding) => JSON.stringify([kind, name, url, tokenEnv]);

/** An address that slipped past the approver would be sent calls, so only a person may write one. */
export async function refuseNewExternals({ db, caller }: Context, source: string) {
  const around = await readSurroundings(db, caller.organizationId);
  const known = new Set(compileVersion(around.active, around.internalDomains).bindings.map(route));
  try {
    const { bindings, files } = loadWith(cleanSource(source, 1024, 'source'), libraryOf(around));
    const fresh = bindings.find((it) => it.file === files[0] && (it.url || it.tokenEnv) && !known.has(route(it)));
    if (fresh) throw new FlowError(fresh, `Only a person can give the external "${fresh.name}" a url or a credential.`);
  } catch (error) {
    throw error instanceof FlowError ? new ApiError('BAD_USER_INPUT', `flow: ${error.message}`) : error;
  }
}
