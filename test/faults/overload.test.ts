import { describe, expect, test } from 'vitest';
import { POSTGRES, parallel, tally } from '../kit/index.ts';
import { bareSocket, measuredNode } from './kit/scene.ts';
import { blocked, connect, holding, PATIENCE } from './kit/servers.ts';

const CHECKS = 'mutation($inputs: [CheckInput!]!) { checkMany(inputs: $inputs) { sequence } }';
const START = 'mutation { startSession { id } }';

/** Sends operations without waiting. `arrived` resolves once the node has taken all that were sent before. */
async function pipeline(client) {
  const socket = await bareSocket(client);
  const waiting = [];
  socket.on('message', (data) => {
    const { id, payload } = JSON.parse(data);
    if (payload) waiting[id](payload);
  });
  const send = (query, variables?) =>
    new Promise((resolve) => {
      const id = String(waiting.push(resolve) - 1);
      socket.send(JSON.stringify({ id, type: 'subscribe', payload: { query, variables } }));
    });
  return { send, arrived: () => send('{ viewer { role } }') };
}

const codeOf = ({ errors }) => errors?.[0].extensions.code ?? 'OK';

// A held lock stands in for a slow database, so the order in which work is let through does not depend on timing.
describe.runIf(POSTGRES)('one agent cannot starve another, or hold up a stop', () => {
  async function scene() {
    const node = await measuredNode();
    const [greedy, modest, stopped] = await parallel(3, (i) => node.admin.createAgent(`agent-${i}`));
    const [flood, other, operator] = await Promise.all([greedy, modest, node.admin].map(pipeline));
    const stop = () => operator.send(`mutation { pauseAgent(agentId: "${stopped.id}") { id } }`);
    return { ...node, sql: connect(node.installation.databaseUrl), greedy, modest, flood, other, operator, stop };
  }

  test('with calls', async () => {
    const { sql, greedy, modest, flood, other, operator } = await scene();
    const inputs = ({ sessionId }, count) => ({ inputs: Array(count).fill({ sessionId, tool: 'search' }) });
    const pending = await holding(sql, 'select from ledgers for update', async () => {
      const floods = Array.from({ length: 205 }, () => flood.send(CHECKS, inputs(greedy, 100)));
      expect(codeOf(await Promise.race(floods))).toBe('UNAVAILABLE');
      const call = other.send(CHECKS, inputs(modest, 1));
      const stop = operator.send(`mutation { pauseAgent(agentId: "${greedy.id}") { id } }`);
      await Promise.all([other.arrived(), operator.arrived()]);
      return { floods, call, stop };
    });
    expect(codeOf(await pending.stop)).toBe('OK');
    // Of 20,000 calls, a batch of 500 was under way, and the next one is shared.
    expect((await pending.call).data.checkMany[0].sequence).toBeLessThanOrEqual(1000);
    const [{ allowed }] = await sql`
      select count(*)::int as allowed from decisions where agent_id = ${greedy.id} and outcome = 'ALLOW'`;
    expect(allowed).toBeLessThanOrEqual(500);
  });

  test('with writes', async () => {
    const { sql, admin, flood, other, operator, stop } = await scene();
    const { nodes } = await admin.run('{ events(first: 1) { nodes { sequence } } }');
    const pending = await holding(sql, 'select from ledgers for update', async () => {
      const floods = Array.from({ length: 1100 }, () => flood.send(START));
      expect(codeOf(await Promise.race(floods))).toBe('UNAVAILABLE');
      const answers = [other.send(START), stop()];
      await Promise.all([other.arrived(), operator.arrived()]);
      return answers;
    });
    for (const { data } of await Promise.all(pending)) {
      const query = 'query($id: ID) { events(subjectId: $id) { nodes { sequence } } }';
      const [event] = (await admin.run(query, Object.values(data)[0])).nodes;
      expect(event.sequence - nodes[0].sequence).toBeLessThan(10);
    }
  });

  test('with reads', async () => {
    const { sql, modest, flood, stop } = await scene();
    const floods = await holding(sql, 'lock table yells', async () => {
      const floods = Array.from({ length: 300 }, () => flood.send('{ yells { nodes { id } } }'));
      // Answered once the node has taken all of the flood.
      await flood.send('subscription { pauseAll { paused } }');
      await expect.poll(() => blocked(sql), PATIENCE).toBeGreaterThan(0);
      expect(await modest.tries('search')).toBe('ALLOW');
      expect(codeOf(await stop())).toBe('OK');
      return floods;
    });
    expect(tally((await Promise.all(floods)).map(codeOf))).toEqual({ OK: 300 });
  });
});
