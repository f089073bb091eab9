import { once } from 'node:events';
import type { RequestListener } from 'node:http';
import { setImmediate as nextTurn, setTimeout as sleep } from 'node:timers/promises';
import type { Logger } from './common/logger.ts';
import { present } from './common/maps.ts';
import { createMetrics } from './common/metrics.ts';
import { Outbound } from './common/outbound.ts';
import { repeat } from './common/repeat.ts';
import type { Config } from './config.ts';
import { openDatabase } from './db/database.ts';
import { Ledger } from './db/ledger.ts';
import { announceExpiries } from './features/approvals/store.ts';
import { Turns } from './features/assistant/turns.ts';
import { startRetention } from './features/audit/retention.ts';
import { findSecret } from './features/credentials/secret.ts';
import { Vault } from './features/credentials/vault.ts';
import { closeGateway } from './features/gateway/service/watch.ts';
import { startGitHubSync } from './features/github/service/poller.ts';
import { openPullRequest } from './features/github/service/pulls.ts';
import { WEBHOOK_PATH } from './features/github/service/webhook.ts';
import { startJudge } from './features/judging/judge.ts';
import { Authenticator } from './features/keys/authenticator.ts';
import { createSignIn } from './features/keys/sign-in.ts';
import { startMailFilters } from './features/mail/service/sweep.ts';
import { startCourier } from './features/notifications/courier.ts';
import { findOwner, firstStart } from './features/organizations/first-start.ts';
import { answerRecoveries } from './features/organizations/recovery.ts';
import { Upstreams } from './features/upstreams/upstreams.ts';
import { Gate } from './gate/gate.ts';
import { errorPresenter } from './graphql/errors.ts';
import { Executor } from './graphql/executor.ts';
import { createMcpEndpoint } from './mcp/endpoint.ts';
import { schema } from './schema.ts';
import type { Api } from './server/api.ts';
import { createGitHubWebhook } from './server/github-webhook.ts';
import { createGraphqlHandler } from './server/graphql-http.ts';
import { Lanes } from './server/lanes.ts';
import { listen } from './server/listener.ts';
import { sendText, serveMetrics, serveReadiness } from './server/operations.ts';
import { Room } from './server/room.ts';
import { createSocketServer } from './server/websocket.ts';
import { Streams } from './streams/streams.ts';

interface Hooks {
  logger: Logger;
  /** The first start made an admin key. */
  onAdminKey(secret: string): void;
  onFatal(error: Error): void;
}

/** How long clients get to finish, once the open batches have. */
const GRACE_MS = 3000;

/** Builds a server and starts it. If this throws, the process should exit. */
export async function startApp(config: Config, { logger, onAdminKey, onFatal }: Hooks) {
  const listener = await listen(config.host, config.port);
  const metrics = createMetrics();
  const database = await openDatabase(config, { logger, onFatal, onStatement: () => metrics.statements.inc() });
  const { db } = database;
  const ledger = new Ledger(database);

  const adminKey = await firstStart(db, ledger, config, logger);
  if (adminKey) onAdminKey(adminKey);

  const vault = new Vault(await findSecret(config));
  const owner = present(await findOwner(db));
  const outbound = new Outbound(config.allowHosts, owner.id);
  const upstreams = new Upstreams({ db, ledger, outbound, vault, logger });
  if (config.mcpFile) await upstreams.startPrograms(config.mcpFile, owner.id);
  const stopCourier = startCourier({ db, vault, outbound }, ledger, logger);
  const stopJudge = startJudge({ db, vault, outbound }, ledger, logger);
  const gate = new Gate(ledger, logger, metrics, { db, vault, outbound });
  const streams = new Streams(database, ledger, logger, metrics);
  const turns = new Turns(db, ledger, logger);
  const trashAllowedIn = new Set(config.mailAllowTrash.map((id) => (id === 'first' ? owner.id : id)));
  const services = { trashAllowedIn, turns, db, ledger, gate, streams, outbound, vault, upstreams, openPullRequest };
  const stopSync = startGitHubSync(services, (err) => logger.warn({ err }, 'GitHub sync failed'));
  const api: Api = {
    executor: new Executor(schema, services, errorPresenter(logger, metrics)),
    authenticator: new Authenticator(db, config.oidc && (await createSignIn(db, config.oidc, logger))),
    streams,
    lanes: new Lanes(),
    room: new Room(),
    logger,
  };
  const sockets = createSocketServer(api);
  const stopRecoveries = database.shared
    ? undefined
    : answerRecoveries(config.dataDir, db, ledger, (err) => logger.error({ err }, 'A recovery request failed'));

  const stopExpiries = repeat(
    1000,
    () => announceExpiries(db, ledger),
    (err) => logger.debug({ err }, 'Cannot expire approvals'),
  );

  const stopRetention = startRetention(db, ledger, (err) => logger.warn({ err }, 'Cannot erase old arguments'));

  const stopMailFilters = startMailFilters(services, config.mailFilterSeconds, (err) =>
    logger.debug({ err }, 'Cannot run mail filters'),
  );

  listener.route({
    upgrade: sockets.upgrade,
    paths: new Map<string, RequestListener>([
      ['/graphql', createGraphqlHandler(api, schema, config.corsOrigins)],
      ['/mcp', createMcpEndpoint(api, services, database, config.corsOrigins)],
      [WEBHOOK_PATH, createGitHubWebhook(services)],
      ['/healthz', (_, response) => sendText(response, 200, 'alive')],
      ['/readyz', (_, response) => serveReadiness(database, response)],
      ['/metrics', (request, response) => serveMetrics(api, metrics, request, response)],
      ['/', (_, response) => response.writeHead(302, { location: '/graphql' }).end()],
    ]),
  });

  async function close() {
    const { server } = listener;
    listener.route(undefined);
    const closed = once(server.close(), 'close');
    stopRecoveries?.();
    await stopMailFilters();
    await closeGateway(services, GRACE_MS);
    await Promise.all([
      gate.close(),
      stopExpiries(),
      stopCourier(),
      stopJudge(),
      turns.close(),
      stopRetention(),
      stopSync(),
    ]);
    // The last batch's answers go out before their sockets close.
    await nextTurn();
    sockets.close();
    streams.close();
    const sweeping = setInterval(() => server.closeIdleConnections(), 20);
    await Promise.race([closed, sleep(GRACE_MS, undefined, { ref: false })]);
    clearInterval(sweeping);
    server.closeAllConnections();
    sockets.terminate();
    await upstreams.close();
    await outbound.close();
    await database.close();
  }

  return { url: listener.url, close };
}
