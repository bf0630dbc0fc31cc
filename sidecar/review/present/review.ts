import type { Session } from '../../evidence/locate.js';
import { Activity, type Selection } from '../analysis/activity.js';
import type { HostNames } from '../analysis/host-names.js';
import { Describer } from '../kinds/describer.js';
import { KINDS, USUAL_KINDS, type ReviewEvent } from '../kinds/list.js';
import type { EventSourceName } from '../model/event.js';
import type { Subject } from '../model/subject.js';
import { redactorFor, type EvidenceRedactor } from '../redact/learn.js';
import type { Redactor } from '../redact/redactor.js';
import { Display } from '../redact/terminal/display.js';
import { plural, words } from '../redact/words.js';
import { Steps, type StepOptions } from '../steps/steps.js';
import { warn } from './output.js';

/** Joins the parts of the pipeline for one subject. Every verb starts with one. */
export class Review {
  private made: Describer | undefined;
  private readonly namesOfActivities: HostNames[] = [];

  /** `live` is a session that is being followed. A `learner` that is given knows this subject's secrets, and others. */
  constructor(
    readonly subject: Subject,
    private readonly live?: Session,
    private learner?: EvidenceRedactor,
  ) {}

  /** It reads the whole run for secrets, so it is made only when some text is to be shown. */
  get redactor(): Redactor {
    return this.describer.redactor;
  }

  get describer(): Describer {
    return (this.made ??= new Describer(
      (this.learner ??= redactorFor(this.subject.evidence, this.live, warn, this.subject.isFollowed)),
      this.subject,
      (address, time, source) => this.nameOf(address, time, source),
    ));
  }

  /** Has redaction learn from what a followed subject has gained. What was redacted before may hold a new secret. */
  learn(): void {
    if (!this.learner) return;
    const { secrets } = this.learner.knowledge;
    const before = secrets.size;
    this.learner.update(this.subject.evidence);
    if (secrets.size !== before) this.made = undefined;
  }

  activity(selection: Selection<ReviewEvent> = { kinds: USUAL_KINDS }): Activity<ReviewEvent> {
    const activity = new Activity(this.subject, KINDS, selection);
    this.namesOfActivities.push(activity.names);
    return activity;
  }

  /** From the latest activity that has read the packets. If none has, they are read for this alone. */
  get names(): HostNames {
    const known = this.namesOfActivities.findLast(({ isRead }) => isRead);
    if (known) return known;
    const activity = this.activity({ kinds: ['dns'], accepts: () => false });
    activity.finish();
    return activity.names;
  }

  /** The name that the run's traffic gives an address at a time in epoch milliseconds. It is not redacted. */
  nameOf(address: string, time: number, source?: EventSourceName): string | undefined {
    return this.names.nameOf(address, time, source);
  }

  steps(options?: StepOptions): Steps {
    return new Steps(this.subject, (selection) => this.activity(selection), options);
  }

  display(session: Session): Display {
    return new Display(session, this.redactor, this.subject.trust.limitOf);
  }

  /** Says on stderr what a session's terminal lacks. Returns whether it lacks anything. */
  warnOfDamage({ label }: Session, { damage }: Display): boolean {
    for (const why of damage) warn(words`${this.describer.text(label)}: ${this.describer.term(why)}`);
    return damage.length > 0;
  }

  warnIfAltered(): void {
    const count = this.subject.examination.verification.findings.filter(({ level }) => level === 'altered').length;
    if (count > 0)
      warn(words`this evidence is ALTERED, and cannot be relied on: verify lists ${plural(count, 'finding')}`);
  }
}
