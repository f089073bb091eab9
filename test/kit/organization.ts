import { Client } from './client.ts';
import { OWNER_KEY } from './processes.ts';

export const DECISION = 'id outcome wouldHaveBeen reasons { code message }';

export const TOOLS = [
  { name: 'search', workflow: 'run_assistant' },
  { name: 'send_mail', workflow: 'send_communication', recipientArguments: ['to', 'cc'] },
  { name: 'refund', workflow: 'apply_scenario' },
  { name: 'save_note', workflow: 'record_data' },
];

/** "DENY CEILING", or "ALLOW". */
export const summary = ({ outcome, reasons }) => [outcome, ...reasons.map(({ code }) => code)].join(' ');

/** "ASK", or [10, 60] for a limit of 10 a minute. */
const permission = (given) =>
  Array.isArray(given)
    ? { effect: 'LIMIT', limit: { max: given[0], windowSeconds: given[1] } }
    : given && { effect: given };

/** An agent's own key, with one session. */
export class Agent extends Client {
  id: string;
  handle: string;
  keyId: string;
  sessionId: string;

  override on(url: string) {
    return Object.assign(new Agent(url), this, { url });
  }

  async startSession(externalId?: string) {
    return (
      await this.run('mutation($externalId: String) { startSession(externalId: $externalId) { id } }', { externalId })
    ).id;
  }

  check(tool: string, args = {}, more = {}, fields = DECISION) {
    const input = { sessionId: this.sessionId, tool, arguments: args, ...more };
    return this.run(`mutation($input: CheckInput!) { check(input: $input) { ${fields} } }`, { input });
  }

  /** The summary of a check. */
  async tries(tool: string, args = {}, more = {}) {
    return summary(await this.check(tool, args, more));
  }

  report(decisionId: string, more = {}) {
    const query =
      'mutation($input: ReportResultInput!) { reportResult(input: $input) { id result { status tokens costUsd } } }';
    return this.run(query, { input: { decisionId, status: 'SUCCEEDED', ...more } });
  }
}

/** An organization's admin key, with shorthands for setting the scene. */
export class Admin extends Client {
  override on(url: string) {
    return new Admin(url, this.key);
  }

  async createAgent(handle = 'worker', tier?: string) {
    const query =
      'mutation($input: CreateAgentInput!) { createAgent(input: $input) { agent { id } key { secret apiKey { id } } } }';
    const { agent, key } = await this.run(query, { input: { handle, tier } });
    const client = Object.assign(new Agent(this.url, key.secret), { id: agent.id, handle, keyId: key.apiKey.id });
    client.sessionId = await client.startSession();
    return client;
  }

  async createKey(role: string, more = {}) {
    const query = 'mutation($input: CreateApiKeyInput!) { createApiKey(input: $input) { secret apiKey { id } } }';
    const { secret, apiKey } = await this.run(query, { input: { name: role.toLowerCase(), role, ...more } });
    return Object.assign(new Admin(this.url, secret), { keyId: apiKey.id });
  }

  registerTools(tools = TOOLS) {
    return this.run('mutation($tools: [ToolInput!]!) { registerTools(tools: $tools) { id name } }', { tools });
  }

  setDefault(workflow: string, given) {
    const query =
      'mutation($workflow: String!, $permission: PermissionInput!) { setDefaultPermission(workflow: $workflow, permission: $permission) { id number } }';
    return this.run(query, { workflow, permission: permission(given) });
  }

  setCell(agent, workflow: string, given) {
    const query =
      'mutation($id: ID!, $workflow: String!, $permission: PermissionInput) { setAgentPermission(agentId: $id, workflow: $workflow, permission: $permission) { id number } }';
    return this.run(query, { id: agent.id, workflow, permission: permission(given) });
  }

  /** Each ceiling is [workflow, permission, condition]. */
  setCeilings(...given) {
    const ceilings = given.map(([workflow, effect, when]) => ({ workflow, permission: permission(effect), when }));
    return this.run('mutation($ceilings: [CeilingInput!]!) { setCeilings(ceilings: $ceilings) { id number } }', {
      ceilings,
    });
  }

  setToolEnabled(tool: string, enabled: boolean, agent?) {
    const query =
      'mutation($tool: String!, $enabled: Boolean!, $id: ID) { setToolEnabled(tool: $tool, enabled: $enabled, agentId: $id) { enabled } }';
    return this.run(query, { tool, enabled, id: agent?.id });
  }

  /** `verb` is pause, resume, kill or restart. */
  intervene(verb: string, agent, reason?: string) {
    const query = `mutation($id: ID!, $reason: String) { ${verb}Agent(agentId: $id, reason: $reason) { id action cursor } }`;
    return this.run(query, { id: agent.id, reason });
  }

  pauseAll(reason?: string) {
    return this.run('mutation($reason: String) { pauseAll(reason: $reason) { paused intervention { id cursor } } }', {
      reason,
    });
  }

  resumeAll() {
    return this.run('mutation { resumeAll { paused } }');
  }
}

/** A new organization on the server, with the four tools above. */
export async function createOrganization(url: string) {
  const query = 'mutation { createOrganization(name: "Test") { adminKey { secret } } }';
  const { adminKey } = await new Client(url, OWNER_KEY).run(query);
  const admin = new Admin(url, adminKey.secret);
  await admin.registerTools();
  return admin;
}
