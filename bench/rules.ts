import assert from 'node:assert/strict';
import { createRule } from '../test/kit/rules.ts';
import { checking, times } from './kit/checks.ts';
import { createFleet } from './kit/fleet.ts';
import { load } from './kit/load.ts';
import { interleave, median, table } from './kit/report.ts';

const COUNT = { count: 1e8, windowSeconds: 60 };
const SUM = { sum: { of: 'ARGUMENT', argument: 'amount', max: 1e9 }, windowSeconds: 60 };

/** With the credential rule of a new organization, each set makes 100. None fires. */
const MIXED = [
  ...times(50, (i) => ({ when: `call.tool == "tool_${i}" && call.arguments.amount > ${1000 + i}` })),
  ...times(15, (i) => ({ when: `call.tool == "tool_${50 + i}" && call.text.matches("(?i)drop +table_${i}")` })),
  ...times(10, (i) => ({ when: `call.tool == "tool_${70 + i}"`, threshold: i % 2 ? COUNT : SUM })),
  ...times(8, (i) => ({ when: `call.workflow == "record_data" && call.arguments.customer == "blocked-${i}"` })),
  ...times(5, (i) => ({ when: `call.arguments.amount > ${5000 + i}` })),
  ...times(2, (i) => ({ when: `call.text.containsPhrase(["guaranteed return ${i}", "off the record", "risk free"])` })),
  ...times(2, (i) => ({ when: `call.text.matches("[0-9]{3}-[0-9]{2}-[0-9]{${4 + i}}")` })),
  { when: '"aws" in call.secrets' },
  { when: 'has(call.arguments.force) && call.arguments.force == true' },
  { when: 'now.getHours("Europe/Berlin") > 23' },
  { when: 'true', threshold: COUNT },
  { when: 'decision.outcome == "DENY"', threshold: COUNT },
  { when: 'result.failed', threshold: COUNT },
  { when: 'true', threshold: { sum: { of: 'COST_USD', max: 50 }, windowSeconds: 86_400 } },
];

const UNIVERSAL = [
  ...times(60, (i) => ({ when: `call.arguments.amount > ${1000 + i}` })),
  ...times(29, (i) => ({ when: `call.text.matches("(?i)drop +table_${i}")` })),
  ...times(10, (i) => ({ when: 'true', threshold: i % 2 ? COUNT : SUM })),
];

async function contender(url: string, rules) {
  const { admin, agents, callOf } = await createFleet(url, 200);
  if (rules.length === 0) {
    const [{ id }] = (await admin.run('{ rules { nodes { id } } }')).nodes;
    await admin.run('mutation($id: ID!) { updateRule(id: $id, input: { enabled: false }) { id } }', { id });
  }
  for (const rule of rules) await createRule(admin, 'ALERT', rule);
  assert.equal((await admin.run('{ rules(enabled: true) { totalCount } }')).totalCount, rules.length && 100);
  const open = checking(url, { agents, callOf });
  return async () => {
    const { rate } = await load(64, open);
    assert.equal((await admin.run('{ interventionCounts { total } }')).total, 0, 'No rule may fire');
    return rate;
  };
}

export async function run(url: string) {
  const rates = await interleave(
    {
      'No rules': await contender(url, []),
      '100 mixed rules': await contender(url, MIXED),
      '100 rules that all apply to every call': await contender(url, UNIVERSAL),
    },
    5,
  );
  table(
    'Rules, with 200 agents, 200 tools and 64 connections',
    ['Organization', 'Decisions a second', 'To no rules'],
    Object.entries(rates).map(([name, own]) => [
      name,
      median(own),
      median(own.map((rate, round) => rate / rates['No rules'][round])),
    ]),
  );
}
