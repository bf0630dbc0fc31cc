import { chmodSync, rmSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { iso, within } from '../../base/clock.js';
import { CaptureError, codeOf } from '../../base/errors.js';
import type { SourceName } from '../../evidence/layout.js';
import { close } from '../../linux/descriptors.js';
import { EAGAIN } from '../../linux/libc.js';
import { READABLE, type Poller, type Watch } from '../../linux/poller.js';
import { randomHex } from '../../linux/process.js';
import { accept, listenAt, peerOf, type Peer } from '../../linux/socket.js';
import { isAbstract } from '../../base/paths.js';
import type { Denied, Open } from '../../channel/protocol/messages.js';
import type { Settings } from '../../options/settings.js';
import type { Admission } from './admission.js';
import { Client, denialError, type ClientHost } from './client.js';
import type { Feed } from './feed.js';
import type { Handoff } from './handoff.js';
import { LIMITS } from './limits.js';
import type { RecorderLink } from './recorder-link.js';
import { LiveSession, type SessionOwner } from './session.js';

const ACCEPTS_A_TURN = 32;
const ACCEPT_RETRY_MS = 20;
const HAND_BACK_TRIES = 50;
const JOURNAL_WAIT_MS = 1500;

export interface ServerParts {
  settings: Settings;
  poller: Poller;
  feed: Feed;
  recorder: RecorderLink;
  admission: Admission;
  announced(network: number): void;
  /** Whether this source is missing now, for every session. */
  lacks(source: SourceName): boolean;
}

function listenForKali(socket: string): number {
  if (!isAbstract(socket)) {
    rmSync(socket, { force: true });
    const listener = listenAt(socket);
    chmodSync(socket, 0o666);
    return listener;
  }
  try {
    return listenAt(socket);
  } catch (error) {
    // A process in Kali has taken the name. Wrappers look for this longer one too.
    if (codeOf(error) === 'EADDRINUSE') return listenAt(`${socket}-${randomHex(8)}`);
    throw error;
  }
}

/** The socket that Kali reaches: who may connect, how many, and which sessions may run. */
export class Server implements ClientHost {
  readonly poller: Poller;
  /** Refusals since boot, by code. They are counted and not logged, so that Kali cannot flood the log. */
  readonly refusals: Record<string, number> = {};
  /** Connections with no session, oldest first. */
  private readonly waiting = new Set<Client>();
  private readonly active = new Set<Client>();
  /** Sessions count against the limit until they are sealed. */
  private unsealed = 0;
  private readonly listener: number;
  private readonly watch: Watch;
  private closed = false;

  constructor(private readonly parts: ServerParts) {
    this.poller = parts.poller;
    this.listener = listenForKali(parts.settings.socket);
    this.watch = this.poller.watch(this.listener, READABLE, () => this.acceptSome());
  }

  get openSessions(): number {
    return this.unsealed;
  }

  open(request: Open, peer: Peer, handoff: Handoff, owner: SessionOwner): LiveSession {
    const { recorder, admission, lacks } = this.parts;
    const full = this.unsealed >= LIMITS.sessions;
    const decision = admission.decide(request.run, (source) => full || lacks(source));
    // The journal has the denial of a session that already runs unrecorded, which asks again several times a second.
    if (decision.denial && (!decision.runs || (full && !request.away))) {
      recorder.tell('deny', undefined, request.run, request.session, decision.denial);
    }
    if (!decision.runs) throw denialError(decision.denial!.missing);
    if (full) {
      recorder.tell('reportGap', undefined, {
        source: 'terminal',
        reason: 'too-many-sessions',
        count: 'unknown',
        run: request.run,
      });
      throw new CaptureError('TOO_MANY_SESSIONS', `the recorder holds its limit of ${LIMITS.sessions} sessions`);
    }
    this.unsealed++;
    const session = new LiveSession(request, peer, handoff, this.parts, { ...owner, sealed: () => this.unsealed-- });
    session.applyDecision(decision);
    return session;
  }

  opened(client: Client): void {
    this.waiting.delete(client);
    this.active.add(client);
  }

  announced(network: number): void {
    this.parts.announced(network);
  }

  async denied({ run, session, missing, mode, atMs }: Denied): Promise<void> {
    const { settings, recorder } = this.parts;
    // Without a policy, no wrapper denies anything.
    if (settings.require.length === 0) return;
    await recorder.ask('journal', { type: 'denial', run, session, missing, mode, claimedAt: iso(atMs) });
  }

  async journalled(): Promise<void> {
    const { recorder } = this.parts;
    // The recorder takes its calls in order.
    if (!recorder.stalled) await within(JOURNAL_WAIT_MS, recorder.ask('status'));
  }

  refused(code: string): void {
    this.refusals[code] = (this.refusals[code] ?? 0) + 1;
  }

  gone(client: Client): void {
    this.waiting.delete(client);
    this.active.delete(client);
  }

  /** Ends the open sessions that policy no longer admits. */
  enforce(): void {
    if (this.parts.settings.require.length === 0) return;
    this.poller.guard(() => this.active.forEach((client) => this.enforceOn(client)));
  }

  enforceOn(client: Client): void {
    const { settings, admission, lacks } = this.parts;
    const session = client.session!;
    const pastLimit = session.feed.bytes > settings.terminalLimit;
    const decision = admission.decide(
      session.request.run,
      (source) => lacks(source) || (source === 'terminal' && pastLimit),
    );
    if (!session.applyDecision(decision)) client.refuse(denialError(decision.denial!.missing));
  }

  /** Hands each session back to its wrapper, if possible at a moment when its relay holds no bytes. */
  async close(): Promise<void> {
    this.closed = true;
    this.watch.cancel();
    close(this.listener);
    for (let tries = HAND_BACK_TRIES; this.waiting.size + this.active.size > 0; tries--) {
      const ready = [...this.waiting, ...this.active].filter(({ session }) => tries <= 0 || session?.idle !== false);
      this.poller.guard(() => ready.forEach((client) => client.drop('shutdown')));
      await sleep(this.active.size > 0 ? 10 : 0);
    }
  }

  private acceptSome(): void {
    for (let count = 0; count < ACCEPTS_A_TURN && !this.closed; count++) {
      const fd = accept(this.listener);
      if (fd === -EAGAIN) return;
      if (fd < 0) return void setTimeout(() => this.poller.later(() => this.acceptSome()), ACCEPT_RETRY_MS);
      this.welcome(fd);
    }
    if (!this.closed) this.poller.later(() => this.acceptSome());
  }

  private welcome(fd: number): void {
    const { allowedUids } = this.parts.settings;
    const peer = peerOf(fd);
    const client = new Client(fd, peer, this);
    if (allowedUids.length > 0 && !allowedUids.includes(peer.uid)) {
      return client.refuse(new CaptureError('UID_NOT_ALLOWED', `the recorder does not serve uid ${peer.uid}`));
    }
    // The oldest goes and not the newest, so that idle connections cannot keep a wrapper out.
    if (this.waiting.add(client).size > LIMITS.waitingConnections) {
      this.waiting
        .values()
        .next()
        .value!.refuse(new CaptureError('TOO_MANY_CONNECTIONS', 'too many connections sent nothing'));
    }
    client.greet(this.parts.admission.terms);
  }
}
