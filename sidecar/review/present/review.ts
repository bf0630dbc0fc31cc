import type { Session } from '../../evidence/locate.js';
import { Activity, type Selection } from '../analysis/activity.js';
import { Describer } from '../kinds/describer.js';
import { KINDS, USUAL_KINDS, type ReviewEvent } from '../kinds/list.js';
import type { Subject } from '../model/subject.js';
import { redactorFor } from '../redact/learn.js';
import type { Redactor } from '../redact/redactor.js';
import { Display } from '../redact/terminal/display.js';
import { plural, words } from '../redact/words.js';
import { Steps, type StepOptions } from '../steps/steps.js';
import { warn } from './output.js';

/** Joins the parts of the pipeline for one subject. Every verb starts with one. */
export class Review {
  private made: Describer | undefined;

  /** `live` is a session that is being followed. */
  constructor(
    readonly subject: Subject,
    private readonly live?: Session,
  ) {}

  /** It reads the whole run for secrets, so it is made only when some text is to be shown. */
  get redactor(): Redactor {
    return this.describer.redactor;
  }

  get describer(): Describer {
    return (this.made ??= new Describer(redactorFor(this.subject.evidence, this.live, warn), this.subject));
  }

  activity(selection: Selection<ReviewEvent> = { kinds: USUAL_KINDS }): Activity<ReviewEvent> {
    return new Activity(this.subject, KINDS, selection);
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
