import { clock, Watchdog } from '../../sidecar/base/clock.js';
import { close, createMemfd, write } from '../../sidecar/linux/descriptors.js';
import type { Poller } from '../../sidecar/linux/poller.js';
import { Connection } from '../../sidecar/channel/protocol/connection.js';
import type { Open, Reply, Request } from '../../sidecar/channel/protocol/messages.js';
import type { Channel } from './channel.js';
import { connectToSidecar, type SidecarAddress } from './find-sidecar.js';
import type { SessionRequest } from './request.js';

const HELLO_LIMIT_MS = 2000;

export type Link = Connection<Request>;

export interface LinkEvents {
  reply(reply: Reply, link: Link): void;
  /** The sidecar holds none of the channel's descriptors any more, or never got them. */
  lost(): void;
}

/**
 * Connects to the sidecar. Descriptors may be sent only after its hello: queued to a listener that never accepts,
 * they would hold the SSH channel open. From then on only EOF ends the link, since a sidecar that merely stalls
 * would go on relaying when it woke.
 */
export function dial(address: SidecarAddress, poller: Poller, events: LinkEvents): void {
  const fd = connectToSidecar(address);
  if (fd === undefined) return events.lost();
  let isWaiting = true;
  let deadline: Watchdog | undefined;
  const stopWaiting = (): void => {
    isWaiting = false;
    deadline?.cancel();
  };
  const giveUp = (): void => {
    stopWaiting();
    link.close();
    events.lost();
  };
  // The hello is usually here sooner than Node can set up its first timer.
  poller.shortly(() => isWaiting && (deadline = new Watchdog(HELLO_LIMIT_MS, giveUp)));
  const link: Link = new Connection(fd, poller, {
    message(reply) {
      stopWaiting();
      events.reply(reply as Reply, link);
    },
    failed: giveUp,
    lost: giveUp,
  });
}

/** When the sidecar stopped recording, and how many bytes have passed since. */
export interface Gap {
  sinceUs: number;
  bytes: number;
}

interface Opening extends Pick<Open, 'channel' | 'nonce'> {
  /** Set when the shell is already running. */
  gap: Gap | undefined;
  closeOnExit: boolean;
}

/** Hands the channel to the sidecar. The command and typeahead go in a memfd, as they may be larger than any frame. */
export function sendOpen(link: Link, request: SessionRequest, channel: Channel, opening: Opening): void {
  const { run, session, trace, term, command } = request;
  const { kind, size, ended, fds } = channel.ends;
  const { gap, closeOnExit, ...ids } = opening;
  // A gap has counted the typeahead already.
  const { typed, echoed } = gap ? { typed: Buffer.alloc(0), echoed: Buffer.alloc(0) } : channel;
  const bytes = Buffer.concat([Buffer.from(command ?? '', 'latin1'), typed, echoed]);
  const memfd = createMemfd('aptl-capture');
  write(memfd, bytes, bytes.length);
  const open: Open = {
    ...{ type: 'open', run, session, trace, term, kind, size, ended, ...ids },
    preamble: { command: command?.length ?? null, typed: typed.length, echoed: echoed.length },
    away: gap ? { ms: Math.ceil((clock.monotonicUs() - gap.sinceUs) / 1000), bytes: gap.bytes } : null,
    ...(closeOnExit && { closeOnExit }),
  };
  link.send(open, [memfd, ...fds]);
  close(memfd);
}
