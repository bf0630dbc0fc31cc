import { join } from 'node:path';
import * as z from 'zod';
import { plural } from '../../../base/amounts.js';
import { Note } from '../../store/note.js';
import { tcpSockets } from '../../../linux/tcp-table.js';
import type { Cause } from '../state.js';

/**
 * SSH connections that were open before `attach`. sshd keeps its old configuration for those, so their sessions bypass
 * the wrapper.
 */
export class EarlierConnections {
  private readonly note: Note<string[]>;
  private identities: string[];

  constructor(stateFolder: string) {
    this.note = new Note(join(stateFolder, 'earlier-connections'), z.array(z.string()));
    this.identities = this.note.stored ?? [];
  }

  add(identities: string[]): void {
    this.note.save((this.identities = [...new Set([...this.identities, ...identities])]));
  }

  /** Undefined once all have ended. */
  cause(): Cause | undefined {
    if (this.identities.length === 0) return undefined;
    const open = new Set(tcpSockets().flatMap(({ state, identity }) => (state === 'connected' ? identity : [])));
    const left = this.identities.filter((identity) => open.has(identity));
    if (left.length < this.identities.length) this.note.save((this.identities = left));
    if (left.length === 0) return undefined;
    const detail = `sessions on ${plural(left.length, 'SSH connection')} from before attach are not recorded: reconnect that client`;
    return { reason: 'earlier-connection', detail };
  }
}
