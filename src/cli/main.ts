#!/usr/bin/env node
const [command, ...rest] = process.argv.slice(2);

// The hook runs on every tool call, so it does not wait for the argument parser to load.
if (command === 'hook' && rest.length === 0) await (await import('./hook/run.ts')).run();
else await import('./program.ts');
