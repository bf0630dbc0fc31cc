import { readFileSync } from 'node:fs';
import { clock } from '../../sidecar/base/clock.js';
import { unlessMissing } from '../../sidecar/base/errors.js';
import { closeAll } from '../../sidecar/linux/descriptors.js';
import { markHere } from '../../sidecar/linux/marker.js';
import { Poller } from '../../sidecar/linux/poller.js';
import { exitLike, exitNow, randomHex, type ExitStatus } from '../../sidecar/linux/process.js';
import { EXIT_DENIED } from '../../sidecar/channel/policy/modes.js';
import { readPublished, type SessionTerms } from '../../sidecar/channel/policy/published.js';
import type { Reply } from '../../sidecar/channel/protocol/messages.js';
import { Relay } from '../../sidecar/channel/relay/relay.js';
import { tellClient, type Channel } from './channel.js';
import { PolicyWhileAway } from './denial.js';
import { keepOutputOpen } from './late-output.js';
import { dial, sendOpen, type Link } from './link.js';
import type { SessionRequest } from './request.js';
import { startShell } from './shell.js';

const NO_AUDIT_SESSION = 2 ** 32 - 1;
const REDIAL_MS = 250;
const RESIZE_INTERVAL_MS = 25;

/** One SSH channel's life. At any moment either the sidecar relays it or this process does, never both. */
export class WrappedSession {
  private readonly poller = new Poller();
  private readonly channelId = randomHex(16);
  private readonly policy: PolicyWhileAway;
  private nonce = '';
  /** Set from the `open` on: the sidecar may then be relaying. */
  private link?: Link;
  private ownRelay?: Relay;
  private away?: { sinceUs: number; bytes: number };
  private refusal = 'the recorder is not reachable';
  private shell?: { pid?: number; status?: ExitStatus };
  /** Fixed from the shell's start on. */
  private terms?: SessionTerms;
  private sidecarGaveTerms = false;
  private discardLateOutput?: () => void;
  private relayed = false;
  private resizeTimer?: NodeJS.Timeout;

  constructor(
    private readonly request: SessionRequest,
    private readonly channel: Channel,
    private readonly logIn: (loginUid: number) => void,
  ) {
    this.policy = new PolicyWhileAway(request);
    if (channel.ends.kind === 'pty') process.on('SIGWINCH', () => this.resized());
    this.dial();
  }

  private get closesOnExit(): boolean {
    return this.channel.ends.kind === 'pipes' && this.terms?.closeOnExit === true;
  }

  private dial(): void {
    dial(this.request.sidecar, this.poller, {
      reply: (reply, link) => this.handle(reply, link),
      lost: () => this.takeOver(),
    });
  }

  private handle(reply: Reply, link: Link): void {
    switch (reply.type) {
      case 'hello':
        this.sidecarGaveTerms = reply.lab !== undefined;
        if (!this.shell) this.terms = reply.lab;
        return this.handOver(link);
      case 'opened':
        this.away = undefined;
        this.policy.sidecarIsBack();
        if (this.shell) markHere(this.nonce);
        else this.start();
        return this.tellAuditSession(link);
      case 'released':
        return this.channel.ends.release(reply.stream, reply.ending);
      case 'sealed':
        return this.finish();
      case 'error':
        this.refusal = reply.message;
        if (reply.code === 'DENIED') this.deny(reply.message);
    }
  }

  private handOver(link: Link): void {
    if (this.relayed || this.shell?.status || this.ownRelay?.idle === false) {
      link.close();
      return this.takeOver();
    }
    this.ownRelay?.stop();
    this.ownRelay = undefined;
    this.link = link;
    this.nonce = randomHex(16);
    const { run, session, trace, term, command } = this.request;
    const { kind, size, ended, fds } = this.channel.ends;
    const away = this.away && {
      ms: Math.ceil((clock.monotonicUs() - this.away.sinceUs) / 1000),
      bytes: this.away.bytes,
    };
    const typeahead = away ? { typed: new Uint8Array(), echoed: new Uint8Array() } : this.channel;
    const open = { run, session, trace, term, kind, size, ended, channel: this.channelId, nonce: this.nonce };
    sendOpen(
      link,
      { ...open, away: away ?? null, ...(this.closesOnExit && { closeOnExit: true }) },
      { command, typed: typeahead.typed, echoed: typeahead.echoed },
      fds,
    );
  }

  private takeOver(): void {
    this.link = undefined;
    if (this.relayed) return;
    const denial = this.policy.refusal();
    if (denial) {
      // Unlike the note of the denial, the kernel's record of this login is out of root's reach.
      if (!this.shell) this.beginAuditSession();
      this.deny(denial);
    }
    const typeahead = this.shell ? 0 : this.channel.typed.length + this.channel.echoed.length;
    const away = (this.away ??= { sinceUs: clock.monotonicUs(), bytes: typeahead });
    if (!this.shell) {
      tellClient(this.channel, `warning: ${this.refusal}, so this session starts unrecorded`);
      this.start();
    }
    if (!this.ownRelay) {
      const tap = { admit: () => true, chunk: (_kind: string, length: number) => (away.bytes += length), resize() {} };
      this.ownRelay = new Relay(this.channel.ends, this.poller, tap, { finished: () => this.finish() });
      if (this.shell?.status) this.ownRelay.shellExited(this.closesOnExit);
    }
    setTimeout(() => this.dial(), REDIAL_MS);
  }

  private beginAuditSession(): void {
    this.terms ??= readPublished(this.request.sidecar.socket);
    if (this.terms) this.logIn(this.terms.loginUid);
    markHere(this.nonce);
  }

  /** A sidecar that gives no terms knows no such frame either, and would refuse the session for it. */
  private tellAuditSession(link: Link): void {
    const ses = Number(unlessMissing(() => readFileSync('/proc/thread-self/sessionid', 'latin1')));
    if (this.sidecarGaveTerms && ses < NO_AUDIT_SESSION) link.send({ type: 'login', ses });
  }

  private start(): void {
    this.beginAuditSession();
    const { stdio } = this.channel;
    const shell: NonNullable<typeof this.shell> = (this.shell = {});
    shell.pid = startShell(this.request.program(typeof stdio === 'string' ? stdio : undefined), stdio, {
      unstartable: (text) => tellClient(this.channel, text),
      exited: (status) => {
        shell.status = status;
        if (this.relayed) exitLike(status);
        if (this.closesOnExit) this.discardLateOutput = keepOutputOpen(this.channel.ends);
        this.link?.send({ type: 'exit', ...status });
        this.ownRelay?.shellExited(this.closesOnExit);
      },
    });
    if (typeof stdio !== 'string') closeAll(stdio);
  }

  private resized(): void {
    this.resizeTimer ??= setTimeout(() => {
      this.resizeTimer = undefined;
      this.link?.send({ type: 'resize' });
      this.ownRelay?.syncSize();
    }, RESIZE_INTERVAL_MS);
  }

  /** After a disconnect the shell may live on, as it would under plain sshd. */
  private finish(): void {
    this.relayed = true;
    this.discardLateOutput?.();
    if (this.shell?.status) exitLike(this.shell.status);
    this.channel.ends.close();
  }

  private deny(reason: string): never {
    tellClient(this.channel, reason);
    try {
      if (this.shell?.pid && !this.shell.status) process.kill(-this.shell.pid, 'SIGKILL');
    } catch {
      // The shell has become root through sudo. It still loses its channel.
    }
    return exitNow(EXIT_DENIED);
  }
}
