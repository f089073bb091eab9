import { cpus } from 'node:os';
import { POSTGRES } from '../test/kit/processes.ts';
import { withServer } from './kit/server.ts';

/** `npm run bench -- NAME...` runs only some. */
const BENCHMARKS = ['decisions', 'rules', 'broadcast', 'hook', 'policies', 'memories', 'flow', 'mcp', 'preview'];

/** These take minutes or need PostgreSQL, so they run only by name. */
const ON_REQUEST = ['scale', 'operations', 'nodes', 'soak'];

const chosen = process.argv.slice(2);
const known = [...BENCHMARKS, ...ON_REQUEST];
const unknown = chosen.find((name) => !known.includes(name));
if (unknown) throw new Error(`There is no benchmark "${unknown}". Choose from: ${known.join(', ')}.`);

const database = POSTGRES ? 'PostgreSQL' : 'the embedded database';
console.log(`Node ${process.version}, ${cpus().length} × ${cpus()[0].model}, ${database}`);

for (const name of chosen.length > 0 ? chosen : BENCHMARKS) await withServer((await import(`./${name}.ts`)).run);
process.exit(0);
