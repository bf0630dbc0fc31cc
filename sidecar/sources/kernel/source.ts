import type { Recording } from '../../store/recording.js';
import { AuditSource } from '../audit/source.js';
import { PacctSource } from '../pacct/source.js';
import type { Relayed, Source, SourceContext } from '../source.js';
import type { SourceState } from '../state.js';
import type { KernelListener, KernelView } from './view.js';

/** Audit and accounting, from the witness's spool. */
export class KernelSource implements Source, KernelView {
  readonly states: SourceState[];
  /** Who else on the host gets the lab's audit records. */
  otherReaders?: string[];
  private readonly audit: AuditSource;
  private readonly pacct: PacctSource;
  private readonly claims = new WeakMap<Recording, number>();

  constructor(context: SourceContext) {
    this.audit = new AuditSource(context);
    this.pacct = new PacctSource(context, this.audit);
    this.states = [this.audit.state, this.pacct.state];
  }

  listen(listener: KernelListener): void {
    this.audit.listener = listener;
  }

  async caughtUp(): Promise<boolean> {
    return (await this.audit.barrier()) !== undefined && this.audit.state.ok;
  }

  attach(recording: Recording, relayed?: Relayed): void {
    this.audit.attach(recording, relayed);
    this.pacct.attach(recording);
  }

  /** The wrapper's own reading of its audit session. It is Kali's word, and stands in only for a lost marker. */
  claim(recording: Recording, ses: number): void {
    this.claims.set(recording, ses);
  }

  detach(recording: Recording): void {
    this.audit.detach(recording);
    this.pacct.detach(recording);
  }

  flush(): Promise<void> {
    return this.pacct.flush();
  }

  tick(): void {
    this.audit.tick();
    this.pacct.tick();
  }
}
