import { constants } from 'node:os';
import { clock } from '../../base/clock.js';
import type { End } from '../../evidence/schema.js';
import type { Poller } from '../../linux/poller.js';
import type { ExitStatus } from '../../linux/process.js';
import type { Peer } from '../../linux/socket.js';
import type { Decision } from '../../channel/policy/decision.js';
import type { Open, Reply } from '../../channel/protocol/messages.js';
import { Relay, type Outcome } from '../../channel/relay/relay.js';
import type { Feed, SessionFeed } from './feed.js';
import type { Handoff } from './handoff.js';
import type { RecorderLink } from './recorder-link.js';

/** After a disconnect, how long the seal waits for the shell's exit status. */
const EXIT_WAIT_MS = 200;
/** MCP-red waits 3 s for a channel to close. This counts from the shell's exit, or else from the end of the relay. */
const RELEASE_LIMIT_MS = 1500;
/** The least time that the seal gets, even if a slow client has used up the limit above. */
const MIN_SEAL_WAIT_MS = 400;

export interface SessionOwner {
  send(reply: Reply): void;
  /** The last byte has passed, which may have been past the session's limit. The owner may close the session. */
  relayed(): void;
  /** The session holds no descriptor any more, and is sealed unless that would take too long. */
  ended(reason: End['reason']): void;
  sealed?(): void;
}

const signalName = (signal: number): string =>
  Object.entries(constants.signals).find(([, number]) => number === signal)?.[0] ?? `SIG${signal}`;

let lastHandle = 0;

/** A session that the sidecar relays, from its `open` to its seal. */
export class LiveSession {
  readonly handle = ++lastHandle;
  readonly feed: SessionFeed;
  private readonly relay: Relay;
  private readonly denials = new Set<string>();
  private status?: ExitStatus;
  private exitedUs?: number;
  private exitWait?: NodeJS.Timeout;
  private hasLoggedIn = false;
  private closed = false;

  constructor(
    readonly request: Open,
    peer: Peer,
    private readonly handoff: Handoff,
    private readonly services: { poller: Poller; feed: Feed; recorder: RecorderLink },
    private readonly owner: SessionOwner,
  ) {
    const { handle } = this;
    const opened = { openedMs: clock.wallMs(), openedUs: clock.monotonicUs() };
    services.recorder.tell('open', { handle, request, peer, nonce: request.nonce, ...opened, ...handoff.preamble });
    this.feed = services.feed.forSession(handle);
    this.relay = new Relay(handoff.ends, services.poller, this.feed, {
      released: (stream, ending) => owner.send({ type: 'released', stream, ending }),
      finished: (outcome) => this.relayFinished(outcome),
    });
  }

  /** Whether stopping now would lose no byte on its way. */
  get idle(): boolean {
    return this.closed || this.relay.idle;
  }

  loggedIn(ses: number): void {
    if (!this.hasLoggedIn) this.services.recorder.tell('claim', this.handle, ses);
    this.hasLoggedIn = true;
  }

  resized(): void {
    this.relay.syncSize();
  }

  exited(status: ExitStatus): void {
    this.status ??= status;
    this.exitedUs ??= clock.monotonicUs();
    if (this.exitWait) this.close('disconnect');
    else if (!this.closed) this.relay.shellExited(this.request.closeOnExit ?? false);
  }

  /** Records a denial once, and returns whether the session may go on. */
  applyDecision({ runs, denial }: Decision): boolean {
    if (!denial || this.closed) return true;
    const key = JSON.stringify(denial);
    if (!this.denials.has(key))
      this.services.recorder.tell('deny', this.handle, this.request.run, this.request.session, denial);
    this.denials.add(key);
    return runs;
  }

  close(reason: End['reason']): void {
    if (this.closed) return;
    this.closed = true;
    const disconnected = this.exitWait !== undefined;
    clearTimeout(this.exitWait);
    this.relay.stop();
    this.handoff.ends.close();
    this.feed.reportGap();
    const { code = null, signal = null } = this.status ?? {};
    void this.seal({
      reason: disconnected ? 'disconnect' : reason,
      code,
      signal: signal === null ? null : signalName(signal),
    });
  }

  private relayFinished(outcome: Outcome): void {
    this.owner.relayed();
    if (this.closed) return;
    if (outcome !== 'disconnect' || this.status) this.close(outcome);
    else this.exitWait = setTimeout(() => this.close(outcome), EXIT_WAIT_MS);
  }

  /** The channel stays open until the seal, so that the client's harvest finds finished files, unless the disk stalls. */
  private async seal(end: End): Promise<void> {
    const { recorder } = this.services;
    const sealing = recorder.ask('close', this.handle, end).then(this.owner.sealed);
    const spentMs = this.exitedUs === undefined ? 0 : (clock.monotonicUs() - this.exitedUs) / 1000;
    let limit: NodeJS.Timeout | undefined;
    const waitMs = recorder.stalled ? 0 : Math.max(MIN_SEAL_WAIT_MS, RELEASE_LIMIT_MS - spentMs);
    await Promise.race([sealing, new Promise((resolve) => (limit = setTimeout(resolve, waitMs)))]);
    clearTimeout(limit);
    this.owner.ended(end.reason);
  }
}
