import { Watchdog } from '../../sidecar/base/clock.js';
import { close, createMemfd, write } from '../../sidecar/linux/descriptors.js';
import type { Poller } from '../../sidecar/linux/poller.js';
import { Connection } from '../../sidecar/channel/protocol/connection.js';
import type { Open, Reply, Request } from '../../sidecar/channel/protocol/messages.js';
import { connectToSidecar, type SidecarAddress } from './find-sidecar.js';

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
  let settled = false;
  let deadline: Watchdog | undefined;
  const stopWaiting = (): void => {
    settled = true;
    deadline?.cancel();
  };
  const giveUp = (): void => {
    stopWaiting();
    link.close();
    events.lost();
  };
  // The hello is usually here sooner than Node can set up its first timer.
  poller.shortly(() => settled || (deadline = new Watchdog(HELLO_LIMIT_MS, giveUp)));
  const link: Link = new Connection(fd, poller, {
    message(reply) {
      stopWaiting();
      events.reply(reply as Reply, link);
    },
    failed: giveUp,
    lost: giveUp,
  });
}

/** The command and typeahead travel in a memfd: they are evidence, and may be larger than any frame. */
export function sendOpen(
  link: Link,
  open: Omit<Open, 'type' | 'preamble'>,
  { command, typed, echoed }: { command: string | null; typed: Uint8Array; echoed: Uint8Array },
  fds: readonly number[],
): void {
  const bytes = Buffer.concat([Buffer.from(command ?? '', 'latin1'), typed, echoed]);
  const memfd = createMemfd('aptl-capture');
  write(memfd, bytes, bytes.length);
  const preamble = { command: command?.length ?? null, typed: typed.length, echoed: echoed.length };
  link.send({ type: 'open', ...open, preamble }, [memfd, ...fds]);
  close(memfd);
}
