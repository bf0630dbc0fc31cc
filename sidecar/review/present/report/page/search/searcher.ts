import { signal } from '@preact/signals';
import type { RunData } from '../../data/run.js';
import { packedBlock } from '../blocks.js';
import { flagsOf, linesOf } from '../flags.js';
import { lengthOf as storedLength } from '../story/source.js';
import type { Counts, Reply, Request, Searched } from './messages.js';
import type { Match } from './query.js';

/** The bundle of worker.ts. */
declare const SEARCH_WORKER: string;

const MAX_WORKERS = 4;
/** In characters. Less is searched sooner than another worker starts. */
const MIN_SHARE = 4_000_000;

/** In the order in which the story shows them. */
function textsOf(run: RunData, step: number): Searched[] {
  const { number, command, host, output, effects } = run.story.steps[step]!;
  const contents = {
    command: number ? command : '',
    host,
    ...Object.fromEntries(flagsOf(run, step).map((flag) => [flag.ref, linesOf(run, flag).join('\n')])),
    output: output?.ranges,
    effects: effects?.ranges,
  };
  return Object.entries(contents).flatMap(([name, content]) => (content ? [{ step, name, content }] : []));
}

const lengthOf = ({ content }: Searched): number =>
  typeof content === 'string' ? content.length : storedLength({ ranges: content });

/** Runs of whole steps, with about as much text in each. */
function sharesOf(run: RunData): Searched[][] {
  const texts = run.story.steps.map((_step, index) => textsOf(run, index));
  const lengths = texts.map((own) => own.reduce((sum, text) => sum + lengthOf(text), 0));
  const total = lengths.reduce((sum, length) => sum + length, 0);
  const count = Math.max(1, Math.min(MAX_WORKERS, navigator.hardwareConcurrency, Math.ceil(total / MIN_SHARE)));
  const shares = Array.from({ length: count }, (): Searched[] => []);
  let before = 0;
  texts.forEach((own, step) => {
    shares[Math.floor(((before + lengths[step]! / 2) / (total + 1)) * count)]!.push(...own);
    before += lengths[step]!;
  });
  return shares;
}

type Share = { worker: Worker; texts: Searched[]; answer?: Counts };

/** The page's side of the workers that search a run's steps. */
export class Searcher {
  readonly counts = signal<Counts | undefined>(undefined);
  readonly failure = signal<string | undefined>(undefined);
  private readonly address = URL.createObjectURL(new Blob([SEARCH_WORKER], { type: 'text/javascript' }));
  private readonly shares: Share[];
  private latest = 0;
  private onLocated?: (match: Match) => void;

  constructor(private readonly run: RunData) {
    this.shares = sharesOf(run).map((texts) => ({ worker: new Worker(this.address), texts }));
    for (const share of this.shares) {
      share.worker.addEventListener('message', ({ data }: MessageEvent<Reply>) => this.take(share, data));
      share.worker.addEventListener(
        'error',
        ({ message }) => (this.failure.value = message || 'Its worker did not start.'),
      );
      this.feed(share).catch((error: Error) => (this.failure.value = error.message));
    }
  }

  count(query: string): void {
    this.tellAll({ type: 'count', query });
  }

  /** Gives what cancels it. Only the worker that has the step answers. */
  locate(query: string, step: number, nth: number, onLocated: (match: Match) => void): () => void {
    this.onLocated = onLocated;
    this.tellAll({ type: 'locate', id: ++this.latest, query, step, nth });
    return () => (this.onLocated = undefined);
  }

  stop(): void {
    for (const { worker } of this.shares) worker.terminate();
    URL.revokeObjectURL(this.address);
  }

  private async feed({ worker, texts }: Share): Promise<void> {
    worker.postMessage({ type: 'texts', steps: this.run.story.steps.length, texts } satisfies Request);
    const ids = texts.flatMap(({ content }) => (typeof content === 'string' ? [] : content.map(([id]) => id)));
    for (const id of new Set(ids))
      worker.postMessage({ type: 'block', id, packed: await packedBlock(id) } satisfies Request);
  }

  private take(share: Share, reply: Reply): void {
    if (reply.type === 'counts') {
      share.answer = reply;
      this.join(reply.query);
    } else if (reply.type === 'failed') this.failure.value = reply.cause;
    else if (reply.id === this.latest) this.onLocated?.({ step: reply.step, name: reply.name, at: reply.at });
  }

  /** A share counts only once those before it are read, so that the first match found is the run's first. */
  private join(query: string): void {
    const answers = this.shares.flatMap(({ answer }) => (answer?.query === query ? answer : []));
    if (answers.length < this.shares.length) return;
    const counts = new Uint32Array(this.run.story.steps.length);
    let read = 0;
    for (const answer of answers) {
      answer.counts.forEach((count, step) => (counts[step]! += count));
      read += answer.read;
      if (answer.read < 1) break;
    }
    this.counts.value = { type: 'counts', query, counts, read: read / answers.length };
  }

  private tellAll(request: Request): void {
    for (const { worker } of this.shares) worker.postMessage(request);
  }
}
