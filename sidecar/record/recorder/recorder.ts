import { within } from '../../base/clock.js';
import { exposedBy } from '../../evidence/exposures.js';
import type { SourceName } from '../../evidence/layout.js';
import type { Denial, End, JournalEntry } from '../../evidence/schema.js';
import type { Logger } from '../../base/log.js';
import type { Settings } from '../../options/settings.js';
import { AbsentSource } from '../sources/absent.js';
import { clockContexts, watchForSteps } from '../sources/clocks.js';
import { KernelSource } from '../sources/kernel/source.js';
import { PacketSource } from '../sources/packets/source.js';
import type { Relayed, Source, SourceContext } from '../sources/source.js';
import type { Cause, SourceState, SourceStatus } from '../sources/state.js';
import { TerminalSource } from '../sources/terminal/source.js';
import type { GapReport, GapTotals } from '../store/gap-log.js';
import { prune, type Pruned } from '../store/prune.js';
import type { Recording } from '../store/recording.js';
import { noteLoginsMissed } from '../store/recovery.js';
import type { StorageStatus } from '../store/storage.js';
import type { Volume } from '../store/volume.js';
import { gapsWhileAway, relayedDetails, unrecordedDetails, type Arrival, type Details } from './opening.js';

export const TICK_MS = 100;
const TICKS_BETWEEN = { checkpoints: 10, unownedCheckpoints: 100 };
const MAX_OPEN_UNRECORDED = 256;
const LIVE_CHECK_LIMIT_MS = 1000;

const LATE_MARKER = { state: 'degraded', reason: 'late-canary', cause: 'a marker has not come through in a second' };
const HOST_NETWORK: Cause = {
  reason: 'host-network',
  detail: "Kali's packets cannot be told from the host's, so none are captured: give Kali a network of its own",
};

export interface RecorderStatus {
  sources: Record<SourceName, SourceStatus>;
  storage: StorageStatus;
  gapTotals: GapTotals;
  sealed: number;
}

const endOf = (reason: End['reason']): End => ({ reason, code: null, signal: null });

/** Owns the volume and the sources, on a thread of its own: a disk that stalls it stalls no session. */
export class Recorder {
  readonly terminal: TerminalSource;
  private readonly sources: Source[];
  private readonly kernel: KernelSource;
  private readonly states: SourceState[];
  private readonly packets: Source & { kaliGone?: Cause };
  private readonly relayed = new Map<number, Recording>();
  private readonly unrecorded = new Set<Recording>();
  private readonly closing = new Set<Promise<void>>();
  private readonly clockStep = watchForSteps();
  private ticks = 0;
  private stopping = false;

  constructor(
    private readonly settings: Settings,
    log: Logger,
    private readonly volume: Volume,
    thread: Pick<SourceContext, 'isBehind' | 'stateChanged' | 'restart'>,
  ) {
    const context: SourceContext = {
      settings,
      log,
      volume,
      ...thread,
      openUnrecorded: (ses, atMs) => this.openUnrecorded(ses, atMs),
      closeUnrecorded: (recording) => void this.closeUnrecorded(recording),
    };
    const kernel = (this.kernel = new KernelSource(context));
    this.terminal = new TerminalSource(context);
    this.packets = settings.exposures.includes('host-network')
      ? new AbsentSource('packets', HOST_NETWORK, context)
      : new PacketSource(context, kernel);
    this.sources = [this.terminal, this.packets, kernel];
    this.states = this.sources.flatMap(({ states }) => states);
  }

  /** Settles once each source has been tried. */
  async start(): Promise<{ loginUid: number }> {
    await Promise.all(this.sources.map((source) => source.flush?.()));
    this.volume.journal.gaps.flush(true);
    void this.volume.storage.measure();
    return { loginUid: this.volume.identity.loginUid };
  }

  /** The daemon takes logins from `sinceMs` on, which ends the gap for those that it missed. */
  listening(sinceMs: number): void {
    noteLoginsMissed(this.volume, sinceMs);
  }

  open(arrival: Arrival): void {
    const recording = this.begin(relayedDetails(arrival), arrival);
    if (!recording) return this.volume.unstored.opened(arrival.handle, arrival.request, arrival.openedMs);
    for (const other of this.relayed.values()) {
      other.overlap(recording);
      recording.overlap(other);
    }
    this.relayed.set(arrival.handle, recording);
    for (const gap of gapsWhileAway(arrival)) recording.reportGap(gap);
  }

  close(handle: number, end: End): Promise<void> {
    const recording = this.relayed.get(handle);
    this.volume.unstored.closed(handle);
    return this.finish(recording, end, () => this.relayed.delete(handle));
  }

  /** Takes the audit session that a wrapper says it has. */
  claim(handle: number, ses: number): void {
    const recording = this.relayed.get(handle);
    if (recording) this.kernel.claim(recording, ses);
  }

  /** Reports a gap of one session, or else of the lab. */
  reportGap(handle: number | undefined, gap: GapReport): void {
    (this.relayed.get(handle ?? -1) ?? this.volume.unowned).reportGap(gap);
  }

  deny(handle: number | undefined, run: string, session: string, denial: Denial): void {
    this.relayed.get(handle ?? -1)?.note({ type: 'denial', ...denial });
    this.journal({ type: 'denial', run, session, ...denial });
  }

  journal(entry: JournalEntry): void {
    this.volume.journal.append(entry);
  }

  addEarlierConnections(identities: string[]): void {
    this.terminal.earlier.add(identities);
    this.terminal.checkEarlier();
  }

  /** Called with a cause when Kali has left this network namespace, and with none when it is back. */
  setKaliGone(cause: Cause | undefined): void {
    this.packets.kaliGone = cause;
    void this.packets.flush?.();
  }

  prune(beforeMs: number, dryRun: boolean): Promise<Pruned[]> {
    return prune(this.volume, beforeMs, dryRun);
  }

  status(): RecorderStatus {
    const sources = Object.fromEntries(this.states.map(({ source, status }) => [source, status]));
    const { storage, gapTotals, sealed } = this.volume;
    return { sources: sources as RecorderStatus['sources'], storage: storage.status, gapTotals, sealed };
  }

  /** The status after a fresh marker through each source. */
  async check(): Promise<RecorderStatus> {
    const isLate = await Promise.all(
      this.sources.map(
        async (source) =>
          source.flush &&
          !(await within(
            LIVE_CHECK_LIMIT_MS,
            source.flush().then(() => true),
          )),
      ),
    );
    const status = this.status();
    for (const { source, ok } of this.sources.flatMap(({ states }, index) => (isLate[index] ? states : []))) {
      if (ok) Object.assign(status.sources[source], LATE_MARKER);
    }
    return status;
  }

  tick(): void {
    if (this.stopping) return;
    const { storage, journal, unowned } = this.volume;
    const open = (): Recording[] => [...this.relayed.values(), ...this.unrecorded];
    storage.refresh();
    for (const source of this.sources) source.tick?.();
    const stepMs = this.clockStep();
    for (const chain of stepMs ? open() : []) chain.note({ type: 'clock-step', stepMs });
    if (stepMs) journal.append({ type: 'clock-step', stepMs });
    if (++this.ticks % TICKS_BETWEEN.checkpoints !== 0) return;
    this.terminal.checkEarlier();
    for (const recording of open()) recording.checkpoint();
    if (this.ticks % TICKS_BETWEEN.unownedCheckpoints === 0) unowned.checkpoint();
    this.volume.tick();
  }

  async stop(reason: string, rejoining: boolean, since: string): Promise<void> {
    this.stopping = true;
    await this.flush();
    for (const recording of this.unrecorded) void this.closeUnrecorded(recording);
    await Promise.all(this.closing);
    // A Kali that has stopped, and not come back, has sent nothing that could be lost.
    const idle = this.packets.kaliGone && !rejoining ? this.packets : undefined;
    for (const state of this.states) state.endOutage(idle?.states.includes(state));
    await Promise.all(this.sources.map((source) => source.stop?.()));
    await this.volume.close(reason, since);
  }

  private begin(details: Details, relayed?: Relayed): Recording | undefined {
    const recording = this.volume.begin({
      ...details,
      forwarding: this.settings.allowForwarding,
      exposed: exposedBy(this.settings.exposures),
      clocks: clockContexts(this.states),
      auditReaders: this.kernel.otherReaders,
    });
    for (const source of recording ? this.sources : []) source.attach(recording!, relayed);
    return recording;
  }

  private openUnrecorded(ses: number, atMs: number): Recording | undefined {
    const gap = {
      source: 'terminal',
      reason: 'unrecorded-login',
      count: 'unknown',
      fromMs: atMs,
      toMs: null,
    } as const;
    const recording = this.unrecorded.size < MAX_OPEN_UNRECORDED ? this.begin(unrecordedDetails(ses, atMs)) : undefined;
    const isCounted = !recording && this.volume.unstored.mayInclude(atMs);
    (recording ?? this.volume.unowned).reportGap(isCounted ? { ...gap, toMs: undefined } : gap);
    if (recording) this.unrecorded.add(recording);
    return recording;
  }

  private closeUnrecorded(recording: Recording): Promise<void> | undefined {
    return this.unrecorded.delete(recording) ? this.finish(recording, endOf('unrecorded')) : undefined;
  }

  /** A source that is degraded is not waited for: its gap already covers this moment. */
  private flush(): Promise<unknown> {
    return Promise.all(
      this.sources.map((source) => source.states.some(({ givesRecords }) => givesRecords) && source.flush?.()),
    );
  }

  private finish(recording: Recording | undefined, end: End, detached?: () => void): Promise<void> {
    if (!recording) return Promise.resolve();
    // The audit reader closes an unrecorded login in the middle of a read, which must end first.
    const closing = Promise.resolve().then(async () => {
      await this.flush();
      for (const source of this.sources) source.detach(recording);
      detached?.();
      if (end.reason === 'shutdown')
        recording.reportGap({ source: 'terminal', reason: 'sidecar-stopped', count: 'unknown', toMs: null });
      this.volume.seal(recording, end);
      this.closing.delete(closing);
    });
    this.closing.add(closing);
    return closing;
  }
}
