import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';

export function createMetrics() {
  const registry = new Registry();
  collectDefaultMetrics({ register: registry });
  const metric = (name: string, help: string) => ({ name: `checkrein_${name}`, help, registers: [registry] });
  return {
    registry,
    decisions: new Counter({ ...metric('decisions_total', 'Decisions committed.'), labelNames: ['outcome'] }),
    batchSeconds: new Histogram({
      ...metric('batch_seconds', 'Time to decide and commit one batch of calls.'),
      buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.1, 0.5, 2.5],
    }),
    queued: new Gauge(metric('queued_calls', 'Calls and results waiting for a batch.')),
    connections: new Gauge(metric('connections', 'Open WebSocket and SSE connections.')),
    statements: new Counter(metric('sql_statements_total', 'SQL statements, apart from the fixed ones of a commit.')),
    errors: new Counter({ ...metric('errors_total', 'GraphQL errors answered.'), labelNames: ['code'] }),
  };
}

export type Metrics = ReturnType<typeof createMetrics>;
