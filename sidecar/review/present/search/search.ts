import type { Session } from '../../../evidence/locate.js';
import { readCommand, startOf } from '../../../evidence/session.js';
import type { Exchange } from '../../../formats/protocols/exchange.js';
import { ValueSorter } from '../../analysis/value-sorter.js';
import { Subject } from '../../model/subject.js';
import type { Redacted } from '../../redact/redacted.js';
import { formatTime, jsonLine, own, plural, shorten, slice, words } from '../../redact/words.js';
import { warn, writeOut } from '../output.js';
import { Review } from '../review.js';
import { textOf } from '../rows.js';
import { tableLine } from '../table.js';
import { Matcher, type PatternOptions } from './matcher.js';

/** Of a longer line, the part around its first match is shown. `--json` has the rest. */
const MAX_SHOWN = 400;
const LEAD = 100;

export type SearchOptions = PatternOptions & { json?: boolean };

interface Line {
  time: number;
  session: string | null;
  /** What SSH asked for, an audited exec, a line of output, or an exchange in the packets. */
  source: 'session' | 'exec' | 'terminal' | Exchange['kind'];
  /** Seconds into the session. */
  offset?: number;
  text: Redacted;
  /** It was on the screen only for a while. */
  erased?: true;
}
type Hit = Line & { index: number };

/** Everything that `search` looks at. */
class Haystack {
  isDamaged = false;
  gaps = 0;

  constructor(private readonly review: Review) {}

  *lines(): Generator<Line> {
    const { review } = this;
    const activity = review.activity({ kinds: ['command', 'dns', 'http', 'tls'], unfolded: true });
    for (const event of activity.finish()) {
      const { time, session, offset } = event;
      const source = 'exchanges' in event ? event.kind : 'exec';
      yield { time, session, source, offset, text: textOf(event, review.describer) };
    }
    this.gaps = activity.hiddenGaps;
    for (const session of review.subject.sessions) yield* this.linesOf(session);
  }

  private *linesOf(session: Session): Generator<Line> {
    const { review } = this;
    const { label, unreadable } = session;
    const start = startOf(session);
    const command = readCommand(session);
    if (command)
      yield { time: start, session: label, source: 'session', offset: 0, text: review.redactor.text(command) };
    const display = review.display(session);
    for (const { atUs, text, erased } of display.lines({ erased: true })) {
      const ms = Math.round(atUs / 1000);
      yield {
        time: start + ms,
        session: label,
        source: 'terminal',
        offset: ms / 1000,
        text,
        erased: erased || undefined,
      };
    }
    if (unreadable) warn(words`${review.describer.text(label)}: ${review.describer.term(unreadable)}`);
    if (review.warnOfDamage(session, display) || unreadable) this.isDamaged = true;
  }
}

function excerpt({ text, index, erased }: Hit): Redacted {
  const from = text.length > MAX_SHOWN ? index - LEAD : 0;
  const shown = shorten(from > 0 ? words`…${slice(text, from)}` : text, MAX_SHOWN);
  return erased ? words`${shown}  (erased)` : shown;
}

function* printed(hits: Iterable<Hit>, { describer }: Review, json: boolean | undefined): Generator<Redacted> {
  for (const hit of hits) {
    const { session, offset, text, erased } = hit;
    const [time, source] = [formatTime(hit.time), own(hit.source)];
    if (json)
      yield jsonLine({
        time,
        session: session === null ? null : describer.text(session),
        source,
        offset,
        text,
        erased,
      });
    else yield tableLine([time, session ? describer.name(session) : own('-'), source, excerpt(hit)], [0, 0, 8]);
  }
}

/** Prints the matches in time order, and returns grep's exit status. */
export async function search(pattern: string, path: string, options: SearchOptions): Promise<number> {
  const matcher = new Matcher(pattern, options);
  const review = new Review(await Subject.open(path));
  const [haystack, hits] = [new Haystack(review), new ValueSorter<Hit>((a, b) => a.time - b.time)];
  let count = 0;
  for (const hit of matcher.filter(haystack.lines())) {
    hits.add(hit);
    count++;
  }
  await writeOut({ text: printed(hits.sorted(), review, options.json) });
  if (haystack.gaps > 0)
    warn(words`matches may be missing, as this evidence has ${plural(haystack.gaps, 'gap')}: see timeline --kind gap`);
  review.warnIfAltered();
  return haystack.isDamaged ? 2 : Number(count === 0);
}
