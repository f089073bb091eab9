import { type Connection, request } from '../../client/request.ts';

/** Claude Code's built-in tools. The built-in workflows' hourly limits would not suit a coding agent. */
const WORKFLOWS = [
  {
    key: 'run_assistant',
    name: 'Run the assistant',
    tools: `Read Glob Grep LSP ToolSearch Skill Agent Task SubagentHandback AskUserQuestion EnterPlanMode ExitPlanMode
      TodoWrite TaskCreate TaskGet TaskList TaskUpdate TaskOutput TaskStop CronList CronDelete
      ListMcpResourcesTool ReadMcpResourceTool`,
  },
  { key: 'edit_files', name: 'Edit files', tools: 'Write Edit NotebookEdit EnterWorktree ExitWorktree' },
  { key: 'run_commands', name: 'Run commands', tools: 'Bash PowerShell Monitor CronCreate' },
  { key: 'use_web', name: 'Use the web', tools: 'WebFetch WebSearch' },
  { key: 'send_communication', name: 'Send a communication', tools: 'Artifact' },
];

const note = 'Set up for Claude Code';

async function assignedTools(admin: Connection) {
  const query = `query($after: String) {
    tools(assigned: true, first: 100, after: $after) { nodes { name } pageInfo { hasNextPage endCursor } } }`;
  type Page = { tools: { nodes: { name: string }[]; pageInfo: { hasNextPage: boolean; endCursor: string } } };
  const names = new Set<string>();
  for (let after: string | undefined; ; ) {
    const { nodes, pageInfo } = (await request<Page>(admin, query, { after })).tools;
    for (const { name } of nodes) names.add(name);
    if (!pageInfo.hasNextPage) return names;
    after = pageInfo.endCursor;
  }
}

/** Adds only what is missing, so that an administrator's choices stand. Gives the number of tools added. */
export async function registerTools(admin: Connection) {
  const { workflows } = await request<{ workflows: { key: string }[] }>(admin, '{ workflows { key } }');
  for (const { key, name } of WORKFLOWS) {
    if (workflows.some((workflow) => workflow.key === key)) continue;
    const add = `mutation($key: String!, $name: String!, $note: String) {
      addWorkflow(key: $key, name: $name, note: $note) { id }
      setDefaultPermission(workflow: $key, permission: { effect: ASK }, note: $note) { id } }`;
    await request(admin, add, { key, name, note });
  }
  const assigned = await assignedTools(admin);
  const tools = WORKFLOWS.flatMap(({ key, tools }) => tools.split(/\s+/).map((name) => ({ name, workflow: key })));
  const missing = tools.filter(({ name }) => !assigned.has(name));
  const register =
    'mutation($tools: [ToolInput!]!, $note: String) { registerTools(tools: $tools, note: $note) { id } }';
  if (missing.length > 0) await request(admin, register, { tools: missing, note });
  return missing.length;
}
