import { clock } from '../../clock.js';
import type { Recording } from '../../store/recording.js';
import { coalesced } from '../coalesced.js';
import type { Relayed, Source, SourceContext } from '../source.js';
import { SourceState } from '../state.js';
import { EarlierConnections } from './earlier.js';
import type { Ring } from './ring.js';
import { Transcript } from './transcript.js';

/** Room goes back to the relay after each batch, and a batch stays in the processor's cache for its hash. */
const BATCH_BYTES = 512 * 1024;

/** Writes what the relay put into the ring. */
export class TerminalSource implements Source {
  readonly name = 'terminal';
  readonly state: SourceState;
  readonly clock = { domain: 'monotonic', clock: 'CLOCK_MONOTONIC', resolutionUs: 1 };
  /** Never at once: the request may have come from `catchUp`, in the middle of a `tick`. */
  readonly flush = coalesced(async () => this.tick());
  readonly earlier: EarlierConnections;
  private readonly transcripts = new Map<number, Transcript>();
  private readonly handles = new Map<Recording, number>();

  constructor(
    private readonly context: SourceContext,
    private readonly ring: Ring,
  ) {
    this.state = new SourceState(this.name, context);
    this.earlier = new EarlierConnections(context.settings.state);
    this.checkEarlier();
  }

  /** The relay needs no canary: only a connection that never reaches it makes this source incomplete. */
  checkEarlier(): void {
    const cause = this.earlier.cause();
    if (cause) this.state.fail(cause);
    else this.state.prove(clock.wallMs());
  }

  attach(recording: Recording, relayed?: Relayed): void {
    if (!relayed) return;
    const transcript = new Transcript(recording, relayed.openedUs, this.context.settings.terminalLimit);
    transcript.add('input', relayed.openedUs, Buffer.from(relayed.typed));
    transcript.add('output', relayed.openedUs, Buffer.from(relayed.echoed));
    transcript.commit();
    this.transcripts.set(relayed.handle, transcript);
    this.handles.set(recording, relayed.handle);
  }

  detach(recording: Recording): void {
    const handle = this.handles.get(recording) ?? -1;
    this.transcripts.get(handle)?.close();
    this.transcripts.delete(handle);
    this.handles.delete(recording);
  }

  tick(): void {
    let waiting = this.ring.used;
    this.context.catchUp();
    while (waiting > 0) {
      const touched = new Set<Transcript | undefined>();
      const span = this.ring.read(Math.min(waiting, BATCH_BYTES), (handle, kind, atUs, bytes) => {
        const transcript = this.transcripts.get(handle);
        transcript?.add(kind, atUs, bytes);
        touched.add(transcript);
      });
      for (const transcript of touched) transcript?.commit();
      this.ring.release(span);
      waiting -= span;
    }
  }
}
