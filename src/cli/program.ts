import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { CheckreinError } from '../client/request.ts';
import { SetupError } from '../common/errors.ts';

const { version, description } = JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8'));

// Each subcommand is imported only when it runs, so that none pays for the others.
const program = new Command('checkrein').description(description).version(version);

program
  .command('serve')
  .description('run the server')
  .action(async () => (await import('./serve.ts')).serve());

program
  .command('admin-key')
  .description("issue a new admin key, from the server's own shell and with its settings")
  .option('--organization <id>', 'for another organization than the first')
  .action(async (options) => (await import('./admin-key.ts')).adminKey(options));

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof SetupError || error instanceof CheckreinError)) throw error;
  console.error(`checkrein: ${error.message}`);
  process.exit(1);
}
