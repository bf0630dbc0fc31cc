#!/usr/bin/env node
import { bundleOf, loadBundle } from './bundles.js';
import type { run } from './main.js';

const [first, second] = process.argv.slice(2);
const wanted = first === 'help' ? second : first;
await (loadBundle(bundleOf(wanted)) as { run: typeof run }).run(wanted);
