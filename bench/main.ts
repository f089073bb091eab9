import { cpus } from 'node:os';
import { resolve } from 'node:path';
import { createInstallation, POSTGRES } from '../test/kit/processes.ts';

/** `npm run bench -- NAME...` runs only some. */
const BENCHMARKS = ['decisions', 'rules', 'broadcast', 'hook', 'policies', 'memories', 'flow', 'mcp', 'preview'];

const chosen = process.argv.slice(2);
const unknown = chosen.find((name) => !BENCHMARKS.includes(name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". Choose from: ${BENCHMARKS.join(', ')}.`);

const database = POSTGRES ? 'PostgreSQL' : 'the embedded database';
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, ${database}`);

for (const name of chosen.length > 0 ? chosen : BENCHMARKS) {
  const installation = await createInstallation(resolve(process.env.BENCH_BUILD ?? 'dist'));
  try {
    const server = await installation.start({ CHECKREIN_LOG_LEVEL: 'warn' });
    server.child.stderr.pipe(process.stderr);
    const { run } = await import(`./${name}.ts`);
    await run(server.url, installation, server);
    await server.stop();
  } finally {
    await installation.remove();
  }
}
process.exit(0);
