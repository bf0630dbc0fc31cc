import { join } from 'node:path';
import { FILES } from '../../evidence/layout.js';
import type { Session } from '../../evidence/locate.js';
import { startOf } from '../../evidence/session.js';
import { captureRef } from '../kinds/session/find.js';
import type { Subject } from '../model/subject.js';
import { Effects } from './effects.js';
import { stepRef, type Step } from './step.js';
import type { ByteRange, TextStore } from './text-store.js';

/** What bash itself says of its jobs and its end. */
const SHELL_NOTICES = /^(?:\[\d+\][+-]? .*|logout|exit|\^C|\s*)$/;
const MAX_NOTICE_BYTES = 4096;

export function isOnlyNotices(store: TextStore, range: ByteRange): boolean {
  const lines = (): string[] => store.read([range]).toString().split('\n');
  return range[1] - range[0] < MAX_NOTICE_BYTES && lines().every((line) => SHELL_NOTICES.test(line));
}

/** What fits no step, for each channel and for the lab. */
export class Unplaced {
  /** By the first session of a channel. Null stands for the lab. */
  readonly steps = new Map<Session | null, Step>();

  constructor(private readonly subject: Subject) {}

  /** It comes to cover this interval. */
  of(session: Session | null, time: number, until = time): Step {
    const step = this.steps.get(session) ?? {
      ref: '',
      session: session?.label ?? null,
      at: { file: session ? join(session.folder, FILES.events) : this.subject.evidence.path, offset: 0 },
      ...{ start: time, end: until, command: '', exit: null, delimitedBy: 'unplaced', unechoedLines: 0 },
      ...{ gaps: [], output: [], effects: new Effects() },
    };
    step.start = Math.min(step.start, time);
    step.end = Math.max(step.end, until);
    const first = session ?? this.subject.sessions[0];
    step.ref ||= stepRef(first ? startOf(first) : 0, `${first && captureRef(first)} ${session ? 'unplaced' : 'lab'}`);
    this.steps.set(session, step);
    return step;
  }
}
