import { expect, test } from 'vitest';
import { Admission } from '../../src/gate/admission.ts';
import { Queue } from '../../src/gate/queue.ts';

const job = (agentId, number = 0, json = '{}') => ({ kind: 'call', agentId, number, json });

test("a backlog of one agent's calls does not hold up another's, and keeps its own order", () => {
  const queue = new Queue();
  for (let i = 0; i < 5000; i++) queue.add({ job: job('flood', i) });
  queue.add({ job: job('quiet') });
  const batches = [];
  while (!queue.empty) batches.push(queue.nextBatch().map((waiting) => waiting.job));

  expect(batches[0].map(({ agentId }) => agentId)).toContain('quiet');
  const flood = batches.flat().filter(({ agentId }) => agentId === 'flood');
  expect(flood.map(({ number }) => number)).toEqual([...Array(5000).keys()]);
});

test.each([
  ['calls', 20_000, '{}'],
  ['bytes', 64, 'x'.repeat(2 ** 20)],
])('a node that one agent has filled with %s refuses that agent alone', (_, count, json) => {
  const admission = new Admission();
  const flood = job('flood', 0, json);
  for (let i = 0; i < count; i++) admission.admit(flood);
  expect(() => admission.admit(flood)).toThrow(/Too many calls/);
  admission.admit(job('quiet'));
  admission.release(job('quiet'));
  admission.release(flood);
  admission.admit(flood);
  expect(admission.total.jobs).toBe(count);
});
