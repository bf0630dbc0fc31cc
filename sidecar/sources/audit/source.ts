import { readFileSync } from 'node:fs';
import { setImmediate as nextTurn } from 'node:timers/promises';
import { clock } from '../../clock.js';
import { unlessMissing } from '../../errors.js';
import { FILES, type SourceName } from '../../evidence/layout.js';
import { coarseClockResolutionUs } from '../../linux/kernel.js';
import { mark, prepareLogin } from '../../linux/marker.js';
import { randomHex } from '../../linux/process.js';
import type { Recording } from '../../store/recording.js';
import { coalesced } from '../coalesced.js';
import type { KernelListener } from '../kernel/view.js';
import type { Relayed, SourceContext } from '../source.js';
import { readWitnessStatus, type WitnessStatus } from '../spool/status.js';
import { pullUntil } from '../spool/wait.js';
import { SourceState, type Cause } from '../state.js';
import { AuditReader } from './reader.js';
import type { RouterEvents } from './router.js';

const TICKS_BETWEEN_SWEEPS = 10;
/** The kernel may drop a marker like any other record. */
const REMARK_AFTER_US = 500_000;

const NO_CANARY: Cause = {
  reason: 'no-canary',
  detail: 'an audited call did not reach the spool: see the witness\'s log, and remove any "never,task" audit rule',
};
const NO_LOGIN_UID: Cause = {
  reason: 'no-login-uid',
  detail: 'the login uid cannot be set: use a kernel with audit, and a rootful engine that no login session started',
};
const UNBOUND: Cause = {
  reason: 'unbound',
  detail: "the wrapper's login uid was not set, so no record can be tied to this session",
};

/** Every system call that ended before `atMs` is in the evidence. So is the audit record of each exit before `pid`'s. */
export interface Barrier {
  atMs: number;
  pid: number;
  witness: WitnessStatus;
}

export class AuditSource {
  readonly name = 'audit';
  readonly state: SourceState;
  /** Undefined while the source does not work. It waits a turn, so that one serves both audit and pacct. */
  readonly barrier = coalesced(
    () => this.raiseBarrier(),
    () => nextTurn(),
  );
  readonly reader: AuditReader;
  listener?: KernelListener;
  onTie: RouterEvents['tie'] = () => undefined;
  private readonly catchUp = coalesced(() => this.readAll());
  private readonly hasLoginUid: boolean;
  private onCanary?: RouterEvents['canary'];
  /** Why the witness audits only some of the calls. */
  private shortfall?: Cause;
  private ticks = 0;

  constructor(private readonly context: SourceContext) {
    this.state = new SourceState(
      this.name,
      { domain: 'wall', clock: 'CLOCK_REALTIME_COARSE', resolutionUs: coarseClockResolutionUs() },
      context,
    );
    this.state.onLoss = () => this.listener?.lost();
    this.reader = new AuditReader(context, this.state, {
      call: (...call) => this.listener?.call(...call),
      tie: (...tie) => this.onTie(...tie),
      canary: (...canary) => this.onCanary?.(...canary),
    });
    const canaryUid = context.volume.identity.loginUid + 1;
    prepareLogin()(canaryUid);
    this.hasLoginUid = Number(unlessMissing(() => readFileSync('/proc/thread-self/loginuid', 'utf8'))) === canaryUid;
  }

  attach(recording: Recording, relayed?: Relayed): void {
    recording.create(FILES.audit);
    if (relayed) this.reader.router.expect(relayed.nonce, recording);
    this.state.attached.add(recording);
  }

  detach(recording: Recording): void {
    const unbound = !this.reader.router.forget(recording) && this.state.ok;
    const lose = (source: SourceName, cause: Cause): void =>
      recording.lose({ source, ...cause, count: 'unknown', fromMs: Date.parse(recording.opening.openedAt) });
    if (unbound) lose('audit', UNBOUND);
    // Only an audited call ties a process to its session.
    if (unbound || this.shortfall) lose('pacct', this.shortfall ?? UNBOUND);
    this.state.detach(recording);
  }

  async flush(): Promise<void> {
    await this.barrier();
  }

  tick(): void {
    if (this.catchUp.busy()) return;
    void this.catchUp().then(() => ++this.ticks % TICKS_BETWEEN_SWEEPS === 0 && this.reader.sweep());
  }

  private async readAll(): Promise<void> {
    while (this.reader.pull()) await nextTurn();
    this.checkWitness();
  }

  /** Turns the witness's news into gaps. Undefined if there is no point in a canary. */
  private checkWitness(): WitnessStatus | undefined {
    const witness = readWitnessStatus(this.context.settings.spool);
    const { epoch, lost, cause, partial } = witness.audit;
    if (cause && !partial) return void this.state.fail(cause);
    if (!this.hasLoginUid) return void this.state.fail(NO_LOGIN_UID);
    this.shortfall = cause;
    const { seen } = this.reader;
    const { bootId } = this.context.volume.identity;
    if (seen?.epoch === epoch && seen.lost === lost) return witness;
    if (seen && seen.epoch !== epoch) this.state.interrupted('witness-restarted');
    if (seen?.bootId === bootId && lost! > seen.lost!) {
      this.state.lose('kernel-lost', lost! - seen.lost!, "by the kernel's count, which covers the whole host");
    }
    this.reader.seen = { bootId, epoch, lost };
    this.reader.save();
    return witness;
  }

  private async raiseBarrier(): Promise<Barrier | undefined> {
    if (!this.checkWitness()) return undefined;
    const atMs = clock.wallMs();
    // An exit is audited just before it is accounted. So all exits accounted before the first marker's are audited
    // before the second marker.
    const [first, second] = [randomHex(16), randomHex(16)];
    let [pid, passed, markedUs] = [0, false, -Infinity];
    this.onCanary = (nonce, markerPid) => {
      if (nonce === first && !passed) pid = markerPid;
      passed ||= nonce === second && pid > 0;
    };
    const pull = (): boolean => {
      if (clock.monotonicUs() - markedUs > REMARK_AFTER_US) {
        for (const nonce of [first, second]) mark(nonce);
        markedUs = clock.monotonicUs();
      }
      return this.reader.pull();
    };
    if (!(await pullUntil(pull, () => passed))) return void this.state.fail(NO_CANARY);
    this.reader.settle();
    const witness = this.checkWitness();
    if (witness && this.shortfall) this.state.fail(this.shortfall, true);
    else if (witness) this.state.prove(atMs);
    return witness && { atMs, pid, witness };
  }
}
