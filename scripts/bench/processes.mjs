import { readdirSync, readFileSync } from 'node:fs';

const sum = (values) => values.reduce((total, value) => total + value, 0);

/** The time that these processes' threads have spent on a processor. */
export const cpuMs = (pids) =>
  sum(
    pids.flatMap((pid) =>
      readdirSync(`/proc/${pid}/task`).map((task) =>
        parseInt(readFileSync(`/proc/${pid}/task/${task}/schedstat`, 'utf8')),
      ),
    ),
  ) / 1e6;

/** The sum of some fields of smaps_rollup. */
export function memoryMb(pid, ...fields) {
  const text = readFileSync(`/proc/${pid}/smaps_rollup`, 'utf8');
  return (sum(fields.map((field) => Number(new RegExp(`^${field}:\\s+(\\d+)`, 'm').exec(text)[1]))) * 1024) / 1e6;
}

/** Resident memory, with the code that the processes share counted once and in full. */
export function containerMb(pids) {
  const files = pids.map((pid) => memoryMb(pid, 'Rss') - memoryMb(pid, 'Anonymous'));
  const isNode = (pid) => readFileSync(`/proc/${pid}/cmdline`, 'utf8').includes('bin/runtime');
  const nodeCode = Math.max(...files.filter((_, index) => isNode(pids[index])));
  return sum(pids.map((pid, index) => memoryMb(pid, 'Anonymous') + (isNode(pid) ? 0 : files[index]))) + nodeCode;
}
