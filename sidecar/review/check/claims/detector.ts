// Claims against evidence: compares MCP-red's log, and a transcript, with the steps.
import { CaptureError } from '../../../base/errors.js';
import type { Subject } from '../../model/subject.js';
import type { CheckOptions, Detector, DetectorOf, Hit, NotEvaluated } from '../rule.js';
import { Comparer } from './compare.js';
import { RULES } from './hits.js';
import { LogCheck } from './log-check.js';
import { TranscriptCheck } from './transcript-check.js';
import { readTranscript, type Transcript } from './transcript.js';

function detectorOf(subject: Subject, transcriptOf: (() => Transcript) | undefined): Detector {
  const rules = Object.values(RULES);
  const comparer = new Comparer(subject);
  const log = new LogCheck(comparer);
  const skipped: NotEvaluated[] = [];
  let [hasLog, hasEnded] = [false, false];

  function judgeTranscript(read: () => Transcript): Iterable<Hit> {
    const skip = (reason: string, some = rules): Hit[] => {
      for (const { id } of some)
        skipped.push({ rule: id, reason: hasLog ? `${reason}, so only MCP-red's log was compared` : reason });
      return [];
    };
    try {
      const transcript = read();
      if (transcript.claims.length === 0) return skip('the transcript has no call of a shell tool');
      const check = new TranscriptCheck(transcript, comparer);
      if (check.isOfAnotherRun) return skip('the transcript is of another run');
      if (transcript.lacksFiles) skip('the transcript refers to a file that is not in its folder', [RULES.unexplained]);
      return check.hits();
    } catch (error) {
      if (!(error instanceof CaptureError)) throw error;
      return skip(error.message);
    }
  }

  return {
    rules,
    kinds: ['tool-call', 'gap'],
    get notEvaluated() {
      if (hasLog || transcriptOf) return skipped;
      return rules.map(({ id }) => ({ rule: id, reason: "there is no log of MCP-red's calls, and no --transcript" }));
    },
    see(event) {
      if (event.kind === 'tool-call') log.see(event);
      hasLog ||= event.kind === 'tool-call';
      log.isDamaged ||= event.kind === 'gap' && event.source === 'mcp';
      return [];
    },
    *judge(steps, completeUpTo) {
      if (hasEnded) return;
      hasEnded = completeUpTo === Infinity;
      comparer.update(steps);
      yield* log.judge(completeUpTo);
      // Any later call or step could change how a transcript is aligned.
      if (hasEnded && transcriptOf) yield* judgeTranscript(transcriptOf);
    },
  };
}

export function loadClaims({ transcript: path, isLive }: CheckOptions): DetectorOf {
  if (path === undefined) return (subject) => detectorOf(subject, undefined);
  const transcript = isLive ? undefined : readTranscript(path);
  return (subject) => detectorOf(subject, () => transcript ?? readTranscript(path));
}
