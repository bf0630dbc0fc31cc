import { clock } from '../../sidecar/base/clock.js';
import { EXIT_DENIED } from '../../sidecar/channel/policy/decision.js';
import { readTerms, type SessionTerms } from '../../sidecar/channel/policy/published.js';
import type { Reply } from '../../sidecar/channel/protocol/messages.js';
import { Relay } from '../../sidecar/channel/relay/relay.js';
import { closeAll } from '../../sidecar/linux/descriptors.js';
import { Poller } from '../../sidecar/linux/poller.js';
import { exitLike, exitNow, randomHex, type ExitStatus } from '../../sidecar/linux/process.js';
import type { AuditSession } from './audit-session.js';
import { tellClient, type Channel } from './channel.js';
import { PolicyWhileAway } from './denial.js';
import { keepOutputOpen } from './late-output.js';
import { dial, sendOpen, type Gap, type Link } from './link.js';
import type { SessionRequest } from './request.js';
import { startShell } from './shell.js';
import { countInto, type State } from './state.js';

const REDIAL_MS = 250;
const RESIZE_INTERVAL_MS = 25;

/** One SSH channel's life. Each method that assigns `state` is one of the arrows in state.ts. */
export class WrappedSession {
  private state: State = { name: 'dialing' };
  private readonly poller = new Poller();
  private readonly channelId = randomHex(16);
  private readonly policy: PolicyWhileAway;
  /** Set once it has been started. `status` is set once it has exited. */
  private shell?: { pid?: number; status?: ExitStatus };
  /** Fixed from the shell's start on. */
  private terms?: SessionTerms;
  private whyUnrecorded = 'the recorder is not reachable';
  private discardLateOutput?: () => void;
  private resizeTimer?: NodeJS.Timeout;

  constructor(
    private readonly request: SessionRequest,
    private readonly channel: Channel,
    private readonly audit: AuditSession,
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
        if (this.canHandOver()) return this.handOver(link, reply.lab);
        link.close();
        return this.takeOver();
      case 'opened':
        return this.connected();
      case 'released':
        return this.channel.ends.release(reply.stream, reply.ending);
      case 'sealed':
        return this.finish();
      case 'error':
        // EOF follows, and with it `takeOver`.
        this.whyUnrecorded = reply.message;
        if (reply.code === 'DENIED') this.deny(reply.message);
    }
  }

  /** Not once the shell has exited, nor while this process holds terminal bytes that it has yet to deliver. */
  private canHandOver(): boolean {
    const { state } = this;
    return state.name === 'dialing' || (state.name === 'away' && !this.shell?.status && state.relay.idle);
  }

  private handOver(link: Link, terms: SessionTerms | undefined): void {
    const away = this.state.name === 'away' ? this.state : undefined;
    away?.relay.stop();
    if (!this.shell) this.terms = terms;
    this.state = { name: 'handing-over', link, gap: away?.gap, sidecarGaveTerms: terms !== undefined };
    const identity = { channel: this.channelId, nonce: this.audit.newNonce() };
    sendOpen(link, this.request, this.channel, { ...identity, gap: away?.gap, closeOnExit: this.closesOnExit });
  }

  private connected(): void {
    if (this.state.name !== 'handing-over') return;
    const { link, sidecarGaveTerms } = this.state;
    this.state = { name: 'connected', link };
    this.policy.sidecarIsBack();
    if (this.shell) this.audit.sendMarker();
    else this.startShell();
    // A sidecar that gives no terms does not know the `login` frame either, and would refuse the session for it.
    const ses = sidecarGaveTerms ? this.audit.readId() : undefined;
    if (ses !== undefined) link.send({ type: 'login', ses });
  }

  /** The sidecar does not hold the channel. Unless policy denies that, this process relays it and dials again. */
  private takeOver(): void {
    const { state, channel } = this;
    if (state.name === 'finished') return;
    const denial = this.policy.refusal();
    if (denial) {
      // Root in Kali can remove the note of a denial, but not the kernel's record of this login.
      if (!this.shell) this.beginAuditSession();
      this.deny(denial);
    }
    if (state.name !== 'away') {
      const typeaheadBytes = this.shell ? 0 : channel.typed.length + channel.echoed.length;
      const openGap = state.name === 'handing-over' ? state.gap : undefined;
      const gap: Gap = openGap ?? { sinceUs: clock.monotonicUs(), bytes: typeaheadBytes };
      if (!this.shell) {
        tellClient(channel, `warning: ${this.whyUnrecorded}, so this session starts unrecorded`);
        this.startShell();
      }
      const relay = new Relay(channel.ends, this.poller, countInto(gap), { finished: () => this.finish() });
      this.state = { name: 'away', relay, gap };
      if (this.shell?.status) relay.shellExited(this.closesOnExit);
    }
    setTimeout(() => this.dial(), REDIAL_MS);
  }

  /** After a disconnect the shell may live on, as it would under plain sshd. This process then waits for it. */
  private finish(): void {
    this.state = { name: 'finished' };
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

  private beginAuditSession(): void {
    this.terms ??= readTerms(this.request.sidecar.socket);
    this.audit.begin(this.terms?.loginUid);
  }

  private startShell(): void {
    this.beginAuditSession();
    const { stdio } = this.channel;
    const pid = startShell(this.request.program(typeof stdio === 'string' ? stdio : undefined), stdio, {
      unstartable: (text) => tellClient(this.channel, text),
      exited: (status) => this.shellExited(status),
    });
    this.shell = { pid };
    if (typeof stdio !== 'string') closeAll(stdio);
  }

  private shellExited(status: ExitStatus): void {
    const { state } = this;
    this.shell = { ...this.shell, status };
    if (state.name === 'finished') exitLike(status);
    if (this.closesOnExit) this.discardLateOutput = keepOutputOpen(this.channel.ends);
    if (state.name === 'away') state.relay.shellExited(this.closesOnExit);
    else if ('link' in state) state.link.send({ type: 'exit', ...status });
  }

  private resized(): void {
    this.resizeTimer ??= setTimeout(() => {
      this.resizeTimer = undefined;
      if (this.state.name === 'away') this.state.relay.syncSize();
      else if ('link' in this.state) this.state.link.send({ type: 'resize' });
    }, RESIZE_INTERVAL_MS);
  }
}
