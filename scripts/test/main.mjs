// Runs the tap files that it is given, and prints a line for each and all the output of one that fails.
// tap's own runner would add about two seconds to each.
import { mkdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { dirname, join, relative } from 'node:path';
import { execa } from 'execa';
import { bundleTests } from './bundle.mjs';

/** Audit and accounting are kernel-wide, so these run one at a time. */
const STARTS_A_LAB = /^test\/(integration|compose|kubernetes|platforms|soak)\//;
const TIMEOUT_SECONDS = process.env.TAP_TIMEOUT ?? '300';
const RCU_EXPEDITED = '/sys/kernel/rcu_expedited';

/** Each audit rule, namespace and mount that a lab removes waits for a grace period, which is long on busy cores. */
function expediteGracePeriods() {
  try {
    const before = readFileSync(RCU_EXPEDITED);
    writeFileSync(RCU_EXPEDITED, '1');
    process.on('exit', () => writeFileSync(RCU_EXPEDITED, before));
  } catch {
    // Only root on Linux can, and the tests pass without it.
  }
}

async function runFile(file, prefix) {
  const [program, ...args] = [...prefix, process.execPath, bundleOf(file)];
  const options = { env: { TAP_TIMEOUT: TIMEOUT_SECONDS }, stdin: 'ignore', all: true, reject: false };
  const { failed, all = '', durationMs } = await execa(program, args, options);
  const saved = join('.tap/test-results', `${file}.tap`);
  mkdirSync(dirname(saved), { recursive: true });
  writeFileSync(saved, all);

  const passed = !failed && /^1\.\.\d+/m.test(all);
  if (!passed) failures.push(file);
  const skips = all.match(/^ *(ok|1\.\.0) .*# SKIP.*/gm) ?? [];
  console.log(`${passed ? 'ok    ' : 'not ok'} ${(durationMs / 1000).toFixed(1).padStart(5)} s  ${file}`);
  for (const text of passed ? skips : [all]) console.log(text);
}

async function runEach(queue, prefix = []) {
  while (queue.length > 0) await runFile(queue.shift(), prefix);
}

const files = process.argv.slice(2).map((file) => relative('.', file));
const withLab = files.filter((file) => STARTS_A_LAB.test(file));
const others = files.filter((file) => !STARTS_A_LAB.test(file));
const failures = [];
const bundles = `.tap/bundles-${process.pid}`;
process.on('exit', () => rmSync(bundles, { recursive: true, force: true }));
const bundleOf = await bundleTests(files, bundles);
for (const signal of ['SIGINT', 'SIGTERM', 'SIGHUP']) process.on(signal, () => process.exit(1));
if (withLab.length > 0) expediteGracePeriods();

// Tests with a lab often wait, and the others take the time that they leave idle.
const yielding = withLab.length > 0 ? ['nice'] : [];
await Promise.all([runEach(withLab).then(() => runEach(others, yielding)), runEach(others, yielding)]);

console.log(`${files.length - failures.length} of ${files.length} files passed in ${process.uptime().toFixed()} s`);
for (const file of failures)
  console.log(`failed; for its own line numbers: node --import=./test/fixtures/setup.js ${file}`);
process.exitCode = failures.length > 0 || files.length === 0 ? 1 : 0;
