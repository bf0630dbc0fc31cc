import { isUtf8 } from 'node:buffer';
import { iso } from '../../base/clock.js';
import { LAB_FOLDERS } from '../../evidence/layout.js';
import type { Peer } from '../../linux/socket.js';
import type { Open } from '../../channel/protocol/messages.js';
import type { Relayed } from '../sources/source.js';
import type { GapReport } from '../store/gap-log.js';
import type { OpeningDetails } from '../store/volume.js';

/** All that the relay's thread knows of a session as it opens. */
export interface Arrival extends Relayed {
  request: Open;
  peer: Peer;
  openedMs: number;
  command: Uint8Array | null;
}

export type Details = Omit<OpeningDetails, 'clocks' | 'forwarding' | 'exposed' | 'auditReaders'>;

export function relayedDetails({ request, peer, openedMs, command }: Arrival): Details {
  const { run, session, trace, channel, kind, term, size, closeOnExit } = request;
  const bytes = command && Buffer.from(command);
  const exact = bytes && !isUtf8(bytes) ? { commandBase64: bytes.toString('base64') } : {};
  return {
    run,
    session,
    trace,
    channel,
    kind,
    openedAt: iso(openedMs),
    command: bytes && bytes.toString(),
    ...exact,
    term,
    ...size,
    peer,
    closeOnExit,
  };
}

export function unrecordedDetails(ses: number, atMs: number): Details {
  const name = { run: LAB_FOLDERS.unrecorded, session: `ses-${ses}-${Math.floor(atMs / 1000)}` };
  const unknown = { trace: null, channel: null, command: null, term: null, cols: 0, rows: 0, peer: null };
  return { ...name, kind: 'unrecorded', openedAt: iso(atMs), ...unknown };
}

/** The gaps of a session that goes on after the sidecar was away. The byte count is what the wrapper reports. */
export function gapsWhileAway({ request: { away }, openedMs }: Arrival): GapReport[] {
  if (!away) return [];
  const interval = { reason: 'sidecar-away', fromMs: openedMs - away.ms, toMs: openedMs };
  const elsewhere = `what the kernel kept of this time is in ${LAB_FOLDERS.audit}/, ${LAB_FOLDERS.pacct}/ or ${LAB_FOLDERS.unrecorded}/`;
  return [
    { ...interval, source: 'terminal', count: away.bytes },
    { ...interval, source: 'packets', count: 'unknown' },
    { ...interval, source: 'audit', count: 'unknown', detail: elsewhere },
    // A process from before is known again only by its next audited call, so it can still end unaccounted.
    { ...interval, source: 'pacct', count: 'unknown', detail: elsewhere, toMs: null },
  ];
}
