import { clock } from '../../../base/clock.js';
import type { Recording } from '../../store/recording.js';
import type { Relayed, Source, SourceContext } from '../source.js';
import { SourceState } from '../state.js';
import { EarlierConnections } from './earlier.js';
import { Transcript, type ChunkKind } from './transcript.js';

/** Writes what the relay has delivered. */
export class TerminalSource implements Source {
  readonly states: SourceState[];
  private readonly state: SourceState;
  private readonly uncommitted = new Set<Transcript>();
  readonly earlier: EarlierConnections;
  private readonly transcripts = new Map<number, Transcript>();
  private readonly handles = new Map<Recording, number>();

  constructor(private readonly context: SourceContext) {
    this.state = new SourceState(
      'terminal',
      { domain: 'monotonic', clock: 'CLOCK_MONOTONIC', resolutionUs: 1 },
      context,
    );
    this.states = [this.state];
    this.earlier = new EarlierConnections(context.settings.state);
    this.checkEarlier();
  }

  /** The relay needs no marker: only a connection that never reaches it makes this source incomplete. */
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

  /** `bytes` must stay valid until `commit`. */
  add(handle: number, kind: ChunkKind, atUs: number, bytes: Buffer): void {
    const transcript = this.transcripts.get(handle);
    transcript?.add(kind, atUs, bytes);
    if (transcript) this.uncommitted.add(transcript);
  }

  commit(): void {
    for (const transcript of this.uncommitted) transcript.commit();
    this.uncommitted.clear();
  }
}
