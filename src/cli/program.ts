import { Command, InvalidArgumentError, Option } from 'commander';
import { CheckreinError } from '../client/request.ts';
import { SetupError } from '../common/errors.ts';
import { DESCRIPTION, VERSION } from '../common/version.ts';
import { visible } from '../common/visible.ts';
import { warn } from './output.ts';

/** An unset shell variable gives an empty argument or, without quotes, lets an option swallow the next one. */
function filled(value: string) {
  if (!value.trim()) throw new InvalidArgumentError('It is empty.');
  if (value.startsWith('--')) throw new InvalidArgumentError('That is an option, so its value is missing.');
  return value;
}

const eachFilled = (value: string, earlier: string[] = []) => [...earlier, filled(value)];

const upTo = (most: number) => (value: string) => {
  if (/^[1-9]\d*$/.test(value) && Number(value) <= most) return Number(value);
  throw new InvalidArgumentError(`It must be a whole number from 1 to ${most}.`);
};

// Each subcommand is imported only when it runs, so that none pays for the others.
const program = new Command('checkrein')
  .description(DESCRIPTION)
  .version(VERSION)
  .configureOutput({ outputError: (text, write) => write(visible(text)) });

/** A subcommand that speaks to a running server. */
const remote = (name: string, summary: string) =>
  program.command(name).description(summary).option('--json', 'print JSON, for scripts');

const intervention = (name: string, summary: string) =>
  remote(name, summary).option('--reason <text>', 'why, for the record');

const answer = (name: string, summary: string) =>
  remote(name, summary)
    .argument('<ids...>', 'from `checkrein approvals`')
    .option('--comment <text>', 'words that reach the agent');

program
  .command('serve')
  .description('run the server')
  .action(async () => (await import('./serve.ts')).serve());

remote('status', 'show the stops in force, who has confirmed them, and what waits for a person').action(
  async (options) => (await import('./status.ts')).status(options),
);

intervention('pause', 'pause one agent, or every agent')
  .argument('[agent]', 'a handle or id; left out, every agent', filled)
  .action(async (agent, options) => (await import('./intervene.ts')).intervene('pause', agent, options));

intervention('resume', "lift one agent's pause, or the pause on every agent")
  .argument('[agent]', 'a handle or id; left out, the pause on every agent', filled)
  .action(async (agent, options) => (await import('./intervene.ts')).intervene('resume', agent, options));

intervention('kill', "end an agent's sessions, and refuse it until it is restarted")
  .argument('<agent>', 'a handle or id', filled)
  .action(async (agent, options) => (await import('./intervene.ts')).intervene('kill', agent, options));

intervention('restart', 'bring a killed agent back')
  .argument('<agent>', 'a handle or id', filled)
  .action(async (agent, options) => (await import('./intervene.ts')).intervene('restart', agent, options));

remote('agents', 'list the agents, busiest first')
  .option('--minutes <n>', 'how far back to count', upTo(30 * 24 * 60), 15)
  .option('--top <n>', 'only the busiest', upTo(9_999_999))
  .action(async (options) => (await import('./agents.ts')).agents(options));

remote('approvals', 'show the calls that wait for a person, oldest first')
  .option('--agent <agent>', "only this agent's", filled)
  .action(async (options) => (await import('./approvals.ts')).approvals(options));

answer('approve', 'let held calls run once').action(async (ids, options) =>
  (await import('./answer.ts')).answer('approve', ids, options),
);

answer('reject', 'refuse held calls').action(async (ids, options) =>
  (await import('./answer.ts')).answer('reject', ids, options),
);

remote('tail', 'follow decisions and interventions as they happen')
  .option('--agent <agent>', 'only what concerns this agent', filled)
  .action(async (options) => (await import('./tail.ts')).tail(options));

remote('setup', "create a fleet's agents, tiers and tools from a TOML file")
  .argument('<file>', 'the fleet file', filled)
  .option('--dry-run', 'show what would change, and change nothing')
  .action(async (file, options) => (await import('./setup.ts')).setup(file, options));

const audit = program.command('audit').description('export the audit logs, and verify an export');

audit
  .command('export')
  .description('write one log to a file or to standard output')
  .addArgument(audit.createArgument('<log>', 'decisions come with their results').choices(['events', 'decisions']))
  .option('--since <time>', 'from this day (UTC) or moment on', filled)
  .option('--until <time>', 'before this day (UTC) or moment', filled)
  .addOption(new Option('--format <format>', 'by default jsonl, or csv for a .csv file').choices(['jsonl', 'csv']))
  .option('--output <file>', 'a new file', filled)
  .action(async (log, options) => (await import('./audit/export.ts')).exportLog(log, options));

audit
  .command('verify')
  .description('check an export, with no server')
  .argument('<file>', 'an export in JSON Lines', filled)
  .option('--head <hash>', 'a head hash noted earlier, which the log must still hold', filled)
  .option('--events <file>', 'an export of events, which must log each erasure', filled)
  .option('--json', 'print JSON, for scripts')
  .action(async (file, options) => (await import('./audit/verify.ts')).verify(file, options));

program
  .command('hook')
  .description("guard Claude Code's tool calls; Claude Code runs this itself")
  .action(async () => void (await (await import('./hook/run.ts')).run()))
  .command('install')
  .description("register Claude Code's tools, and add the hook to a settings file")
  .option('--settings <file>', "Claude Code's settings file", filled)
  .option('--agent <handle>', 'the agent that Claude Code acts as', filled)
  .option('--tier <tier>', 'observe, assist or act', filled)
  .action(async (options) => (await import('./hook/install.ts')).install(options));

const policy = program.command('policy').description('check, test and preview a policy');

policy
  .command('check')
  .description('load a flow policy, and show its faults and warnings')
  .argument('<policy>', 'the root TOML file', filled)
  .action(async (file) => (await import('./policy/check.ts')).check(file));

policy
  .command('test')
  .description('run trajectory tests against a flow policy')
  .argument('<policy>', 'the root TOML file', filled)
  .argument('<tests...>', '.appa files, or folders of them')
  .option(
    '--internal-domain <domains...>',
    'e-mail domains that are `internal`, if the policy names no source',
    eachFilled,
  )
  .action(async (file, tests, options) => (await import('./policy/test.ts')).test(file, tests, options));

policy
  .command('preview')
  .description("show which of the server's past calls a change would have decided differently")
  .argument('<file>', 'a flow policy, or a TOML draft of grid and rule changes', filled)
  .option('--since <time>', 'from this day (UTC) or moment on', filled)
  .option('--json', 'print JSON, for scripts')
  .action(async (file, options) => (await import('./policy/preview.ts')).preview(file, options));

program
  .command('mcp')
  .description("bridge an MCP client that speaks only stdio to the server's /mcp, as an agent")
  .option('--session <name>', "name the conversation; left out, the key's standing session", filled)
  .action(async (options) => (await import('./mcp.ts')).bridge(options));

program
  .command('admin-key')
  .description("issue a new admin key, from the server's own shell and with its settings")
  .option('--organization <id>', 'for another organization than the first', filled)
  .action(async (options) => (await import('./admin-key.ts')).adminKey(options));

program
  .command('backup')
  .description("write the whole database to a file, from the server's own shell and with its settings")
  .argument('<file>', 'a new file', filled)
  .action(async (file) => (await import('./backup.ts')).backup(file));

program
  .command('restore')
  .description("fill an empty database from a backup, from the server's own shell and with its settings")
  .argument('<file>', 'a backup', filled)
  .option('--without-secret', 'go on without the old CHECKREIN_SECRET, which leaves stored credentials unreadable')
  .action(async (file, options) => (await import('./restore.ts')).restore(file, options));

process.stdout.on('error', (error: NodeJS.ErrnoException) => {
  // A reader such as `head` has seen enough. The code is that of a command ended by SIGPIPE.
  if (error.code === 'EPIPE') process.exit(141);
  warn(`Cannot write to standard output (${error.code}).`);
  process.exit(1);
});

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof SetupError || error instanceof CheckreinError)) throw error;
  warn(error.message);
  process.exit(1);
}
