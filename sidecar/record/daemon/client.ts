import { clock } from '../../base/clock.js';
import { CaptureError } from '../../base/errors.js';
import type { SourceName } from '../../evidence/layout.js';
import type { End } from '../../evidence/schema.js';
import type { Poller } from '../../linux/poller.js';
import type { Peer } from '../../linux/socket.js';
import type { SessionTerms } from '../../channel/policy/published.js';
import { Connection } from '../../channel/protocol/connection.js';
import { Request, type Denied, type Open, type Reply } from '../../channel/protocol/messages.js';
import { takeHandoff, type Handoff } from './handoff.js';
import { LIMITS } from './limits.js';
import type { LiveSession, SessionOwner } from './session.js';

export interface ClientHost {
  poller: Poller;
  /** Throws a CaptureError to refuse. */
  open(request: Open, peer: Peer, handoff: Handoff, owner: SessionOwner): LiveSession;
  opened(client: Client): void;
  /** Ends the client's session if policy no longer admits it. */
  enforceOn(client: Client): void;
  announced(network: number): void;
  denied(request: Denied): Promise<void>;
  /** Settles once the denials so far are in the journal, or the disk has taken too long. */
  journalled(): Promise<void>;
  refused(code: string): void;
  gone(client: Client): void;
}

export const denialError = (missing: readonly SourceName[]): CaptureError =>
  new CaptureError('DENIED', `denied: policy requires ${missing.join(', ')}, which the recorder cannot record now`);

/** One connection from Kali, and the one session that it may open. Nothing that it sends can name another. */
export class Client {
  session?: LiveSession;
  private readonly connection: Connection<Reply>;
  private readonly deadline: NodeJS.Timeout;
  private rate = { second: 0, frames: 0 };
  private isDenied = false;

  constructor(
    fd: number,
    private readonly peer: Peer,
    private readonly host: ClientHost,
  ) {
    this.connection = new Connection(fd, host.poller, {
      message: (message) => this.handle(message),
      failed: (error) => (error.code === 'DENIED' ? void this.deny(error) : this.refuse(error)),
      lost: () => this.drop('wrapper-lost'),
    });
    const late = (): void => this.refuse(new CaptureError('TOO_SLOW', `send a frame within ${LIMITS.firstFrameMs} ms`));
    this.deadline = setTimeout(() => host.poller.guard(late), LIMITS.firstFrameMs);
  }

  greet(lab: SessionTerms): void {
    this.connection.send({ type: 'hello', lab });
  }

  refuse({ code, message }: CaptureError): void {
    this.session?.close(code === 'DENIED' ? 'policy' : 'protocol');
    this.connection.send({ type: 'error', code, message });
    this.host.refused(code);
    this.drop('protocol');
  }

  /** The wrapper takes over on EOF, so the relay stops first. */
  drop(reason: End['reason']): void {
    clearTimeout(this.deadline);
    this.session?.close(reason);
    this.connection.close();
    this.host.gone(this);
  }

  /** The journal is the only record of a session that never ran, and its client may harvest as soon as it hears. */
  private async deny(error: CaptureError): Promise<void> {
    this.isDenied = true;
    await this.host.journalled();
    this.host.poller.guard(() => this.refuse(error));
  }

  private handle(message: object): void {
    this.countFrame();
    if (this.isDenied) return;
    const { data: request } = Request.safeParse(message);
    if (!request) throw new CaptureError('BAD_FRAME', 'the frame is not a valid request');
    const needsSession = ['login', 'resize', 'exit'].includes(request.type);
    if (needsSession !== (this.session !== undefined)) {
      throw new CaptureError('OUT_OF_ORDER', `${request.type} ${needsSession ? 'needs' : 'cannot follow'} an open`);
    }
    if (request.type === 'open') this.open(request);
    else if (request.type === 'login') this.session!.loggedIn(request.ses);
    else if (request.type === 'resize') this.session!.resized();
    else if (request.type === 'exit') this.session!.exited(request);
    else if (request.type === 'denied')
      void this.host.denied(request).then(() => this.connection.send({ type: 'noted' }));
    else {
      this.drop('protocol');
      this.host.announced(request.network);
    }
  }

  private countFrame(): void {
    const second = Math.floor(clock.monotonicUs() / 1e6);
    if (this.rate.second !== second) this.rate = { second, frames: 0 };
    if (++this.rate.frames > LIMITS.framesASecond) {
      throw new CaptureError('TOO_FAST', `send at most ${LIMITS.framesASecond} frames a second`);
    }
  }

  private open(request: Open): void {
    clearTimeout(this.deadline);
    const handoff = takeHandoff(request, this.connection.takeDescriptors());
    try {
      this.session = this.host.open(request, this.peer, handoff, {
        send: (reply) => this.connection.send(reply),
        relayed: () => this.host.enforceOn(this),
        ended: (reason) => {
          if (reason === 'exit' || reason === 'disconnect') this.connection.send({ type: 'sealed' });
          this.host.poller.guard(() => this.drop(reason));
        },
      });
    } catch (error) {
      handoff.ends.close();
      throw error;
    }
    this.host.opened(this);
    this.connection.send({ type: 'opened' });
  }
}
