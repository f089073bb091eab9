#!/usr/bin/env node
import { run } from './hook/run.ts';

const [command, ...rest] = process.argv.slice(2);

// The hook runs on every tool call, so it does not wait for the argument parser to load.
void (command === 'hook' && rest.length === 0 ? run() : import('./program.ts'));
