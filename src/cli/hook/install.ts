import { join, resolve } from 'node:path';
import { CheckreinError, type Connection, request } from '../../client/request.ts';
import { dataFolder } from '../../common/data-folder.ts';
import { SetupError } from '../../common/errors.ts';
import { personConnection } from '../connection.ts';
import { safe } from '../output.ts';
import { readIfThere, replaceFile } from './files.ts';
import { keyFolder } from './protected.ts';
import { type HookConfig, parseObject } from './protocol.ts';
import { addHooks, readSettings } from './settings.ts';
import { registerTools } from './tools.ts';

const TIERS = ['OBSERVE', 'ASSIST', 'ACT'];

/** The agent's id, and its first key if it had to be created. */
async function ensureAgent(admin: Connection, handle: string, tier: string | undefined) {
  const find = 'query($handle: ID!) { agent(id: $handle) { id } }';
  const { agent } = await request<{ agent: { id: string } | null }>(admin, find, { handle });
  if (agent) {
    const setTier = 'mutation($id: ID!, $tier: AutonomyTier!) { setAgentTier(agentId: $id, tier: $tier) { id } }';
    if (tier) await request(admin, setTier, { id: agent.id, tier });
    return { id: agent.id };
  }
  const create = 'mutation($input: CreateAgentInput!) { createAgent(input: $input) { agent { id } key { secret } } }';
  type Created = { createAgent: { agent: { id: string }; key: { secret: string } } };
  const { createAgent } = await request<Created>(admin, create, { input: { handle, tier } });
  return { id: createAgent.agent.id, key: createAgent.key.secret };
}

/** The saved key while it is still this agent's, else a new one. */
async function ensureKey(admin: Connection, agentId: string, saved: unknown) {
  if (typeof saved === 'string') {
    try {
      type Viewer = { viewer: { agent: { id: string } | null } };
      const { viewer } = await request<Viewer>({ url: admin.url, key: saved }, '{ viewer { agent { id } } }');
      if (viewer.agent?.id === agentId) return saved;
    } catch (error) {
      if (!(error instanceof CheckreinError && error.code === 'UNAUTHENTICATED')) throw error;
    }
  }
  const issue = 'mutation($input: CreateApiKeyInput!) { createApiKey(input: $input) { secret } }';
  const input = { name: 'Claude Code hook', role: 'AGENT', agentId };
  return (await request<{ createApiKey: { secret: string } }>(admin, issue, { input })).createApiKey.secret;
}

interface InstallOptions {
  settings?: string;
  agent?: string;
  tier?: string;
}

async function setUp({ settings = '.claude/settings.local.json', agent = 'claude-code', tier }: InstallOptions) {
  if (tier && !TIERS.includes(tier.toUpperCase())) throw new SetupError(`The tier must be one of ${TIERS.join(', ')}.`);
  const path = resolve(settings);
  // A file that cannot take the hooks is refused before anything changes on the server.
  const { disableAllHooks } = readSettings(path).settings;
  const admin = personConnection();

  // A tier covers only the workflows that exist when it is set.
  const added = await registerTools(admin);
  const { id, key } = await ensureAgent(admin, agent, tier?.toUpperCase());

  const keyFile = join(keyFolder(), `${encodeURIComponent(id)}.json`);
  const saved = parseObject(readIfThere(keyFile) ?? '');
  const config: HookConfig = {
    url: admin.url,
    key: key ?? (await ensureKey(admin, id, saved?.key)),
    protect: [
      ...new Set([
        ...(Array.isArray(saved?.protect) ? saved.protect : []),
        dataFolder(process.env.CHECKREIN_DATA_DIR),
        path,
      ]),
    ],
  };
  replaceFile(keyFile, `${JSON.stringify(config, null, 2)}\n`, 0o600);
  addHooks(path, keyFile);

  console.log(`Claude Code now asks Checkrein before each tool call, as the agent ${safe(agent)}.`);
  console.log(`  Hooks: ${safe(path)}\n  Key:   ${safe(keyFile)}\n  Tools: ${added} newly registered`);
  if (disableAllHooks) console.error('Warning: the file sets disableAllHooks, and no hook runs until that is removed.');
}

export async function install(options: InstallOptions = {}) {
  try {
    await setUp(options);
  } catch (error) {
    // A file that cannot be read or written needs its one line, and no stack.
    throw error instanceof Error && 'syscall' in error ? new SetupError(error.message) : error;
  }
}
