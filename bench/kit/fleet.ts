import { createOrganization } from '../../test/kit/organization.ts';

export const CHECK = 'mutation($input: CheckInput!) { check(input: $input) { id outcome reasons { code } } }';

export const WORKFLOWS = ['run_assistant', 'apply_scenario', 'send_communication', 'open_decision_case', 'record_data'];

/** Repeatable numbers from 0 to below `limit`. */
export function seeded(seed: number) {
  return (limit: number) => {
    seed = (Math.imul(seed, 1664525) + 1013904223) >>> 0;
    return Math.floor((seed / 2 ** 32) * limit);
  };
}

export function cycle<T>(items: T[], start = 0) {
  return () => items[start++ % items.length];
}

/** Runs `count` tasks, 50 at a time. */
export async function inChunks<T>(count: number, task: (i: number) => Promise<T>) {
  const results: T[] = [];
  for (let start = 0; start < count; start += 50) {
    const size = Math.min(50, count - start);
    results.push(...(await Promise.all(Array.from({ length: size }, (_, i) => task(start + i)))));
  }
  return results;
}

/** An organization with 200 tools and a ceiling on an argument. Every tenth agent is denied one workflow. */
export async function createFleet(url: string, size: number) {
  const admin = await createOrganization(url);
  const tools = Array.from({ length: 200 }, (_, i) => ({
    name: `tool_${i}`,
    workflow: WORKFLOWS[i % WORKFLOWS.length],
  }));
  await admin.registerTools(tools);
  for (const workflow of WORKFLOWS) await admin.setDefault(workflow, 'ALLOW');
  await admin.setCeilings(['apply_scenario', 'DENY', 'call.arguments.amount > 900']);
  const agents = await inChunks(size, async (i) => {
    const agent = await admin.createAgent(`agent-${i}`);
    const denied = i % 10 === 0 ? 'record_data' : undefined;
    if (denied) await admin.setCell(agent, denied, 'DENY');
    return Object.assign(agent, { denied });
  });

  const random = seeded(1);
  const callOf = (agent) => ({
    sessionId: agent.sessionId,
    tool: tools[random(tools.length)].name,
    arguments: { amount: random(1000), customer: `customer-${random(1e6)}`, note: `Order ${random(1e9)} came late` },
  });
  return { admin, agents, tools, callOf };
}
