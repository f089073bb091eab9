import { setFlagsFromString } from 'node:v8';
import { createLogger } from '../common/logger.ts';
import { readConfig } from '../config.ts';

export async function serve() {
  const config = readConfig(process.env);
  // graphql-js reads this as it loads; otherwise it runs slow checks meant for development.
  process.env.NODE_ENV ??= 'production';
  // V8 takes what waits for a commit to be long-lived. That keeps finished requests alive, and quadruples its pauses.
  setFlagsFromString('--no-allocation-site-pretenuring');
  const [{ startApp }, { adminKeyFile }] = await Promise.all([
    import('../app.ts'),
    import('../features/organizations/first-start.ts'),
  ]);
  const logger = createLogger(config.logLevel);
  const app = await startApp(config, {
    logger,
    onAdminKey: (secret) =>
      console.log(`Your admin key, shown once and saved in ${adminKeyFile(config.dataDir)}:\n\n  ${secret}\n`),
    onFatal: () => process.exit(1),
  });

  let stopping = false;
  async function stop(signal: string) {
    // npm passes on a signal that the terminal has already sent.
    if (stopping) return;
    stopping = true;
    logger.info({ signal }, 'Shutting down');
    await app.close();
    process.exit(0);
  }
  process.on('SIGINT', stop).on('SIGTERM', stop);

  logger.info({ url: app.url, database: config.databaseUrl ? 'postgresql' : config.dataDir }, 'Started');
  console.log(`Checkrein is ready at ${app.url}/graphql`);
}
