import { hash } from 'node:crypto';
import type { Flow } from './flow.js';

/** The ref of a flow's event, or of an exchange in it. */
export function refOf(flow: Flow, kind: string, timeUs: number): string {
  const { protocol, client, clientPort, host, port } = flow;
  flow.digest ??= hash('sha256', `${protocol},${client},${clientPort},${host},${port}`).slice(0, 8);
  return `${kind}-${timeUs}-${flow.digest}`;
}
