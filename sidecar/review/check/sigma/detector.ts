import { readAccount } from '../../../evidence/account.js';
import type { Session } from '../../../evidence/session.js';
import { CLOCK_LAG_MS, HostNames } from '../../analysis/host-names.js';
import type { KindName, ReviewEvent } from '../../kinds/list.js';
import type { Subject } from '../../model/subject.js';
import type { Step } from '../../steps/step.js';
import { Programs } from '../programs.js';
import type { CheckOptions, Detector, DetectorOf, Hit, NotEvaluated, Rule } from '../rule.js';
import { Waiting } from '../waiting.js';
import type { SigmaRule } from './compile.js';
import { categoriesOf, detailOf, particularsOf } from './entries.js';
import { builtInRules, usersRules, type RuleSet } from './load.js';
import type { LogSource, Surroundings } from './log-sources.js';
import { Matcher } from './matcher.js';

type Matchers = Map<string, Matcher>;

const needsHostName = ({ fields }: SigmaRule): boolean => fields.has('DestinationHostname');

function matchersOf(rules: SigmaRule[]): Matchers {
  const sources = new Set(rules.map(({ source }) => source));
  const rulesOf = (source: LogSource): SigmaRule[] => rules.filter((rule) => rule.source === source);
  return new Map([...sources].map((source) => [source.category, new Matcher(source, rulesOf(source))]));
}

export class SigmaDetector implements Detector {
  readonly rules: Rule[];
  readonly notEvaluated: NotEvaluated[];
  readonly kinds: KindName[];
  private readonly hostNames = new HostNames();
  private readonly matchers: Matchers;
  private readonly hostNameMatchers: Matchers;
  /** The connections whose lookups may be yet to come. */
  private readonly waiting = new Waiting<{ until: number; event: ReviewEvent; step: Step | undefined; hits: Hit[] }>();
  private readonly run: Surroundings;

  constructor(
    { rules, notEvaluated }: RuleSet,
    subject: Pick<Subject, 'find'>,
    private readonly programs = new Programs(),
  ) {
    const byId = new Map<string, Rule>();
    for (const { rule } of rules) if (!byId.has(rule.id)) byId.set(rule.id, rule);
    this.rules = [...byId.values()];
    this.notEvaluated = notEvaluated;
    const kinds = rules.flatMap((rule): KindName[] => [rule.source.kind, needsHostName(rule) ? 'dns' : 'command']);
    this.kinds = [...new Set([...Programs.KINDS, ...kinds])];
    this.matchers = matchersOf(rules.filter((rule) => !needsHostName(rule)));
    this.hostNameMatchers = matchersOf(rules.filter(needsHostName));
    this.run = {
      programOf: (actor) => this.programs.ofActor(actor),
      loginUidOf: (label) => loginUidOf(subject.find(label)),
      hostNameOf: (address, time) => this.hostNames.nameOf(address, time),
    };
  }

  see(event: ReviewEvent, step: Step | undefined): Hit[] {
    this.programs.see(event);
    const earlier = this.hitsOfWaiting(event.time);
    if (event.kind === 'dns') for (const lookup of event.exchanges) this.hostNames.learn(lookup, '', event.time);
    const hits = this.hitsOf(event, step, this.matchers, []);
    if (event.kind === 'connection' && this.hostNameMatchers.size > 0)
      this.waiting.add({ until: event.time + CLOCK_LAG_MS, event, step, hits });
    return earlier.length > 0 ? [...earlier, ...hits] : hits;
  }

  judge(_steps: unknown, completeUpTo: number): Hit[] {
    return this.hitsOfWaiting(completeUpTo);
  }

  private hitsOfWaiting(now: number): Hit[] {
    const hits: Hit[] = [];
    for (let due; (due = this.waiting.take(now));)
      hits.push(...this.hitsOf(due.event, due.step, this.hostNameMatchers, due.hits));
    return hits;
  }

  /** An event hits each rule once, whichever of its paths and of the rule's documents match. */
  private hitsOf(event: ReviewEvent, step: Step | undefined, matchers: Matchers, given: Hit[]): Hit[] {
    const hits: Hit[] = [];
    for (const category of categoriesOf(event)) {
      const matcher = matchers.get(category);
      if (!matcher) continue;
      const program = this.programs.of(event);
      for (const particulars of particularsOf(event)) {
        const entry = { event, program, run: this.run, particulars };
        for (const { rule } of matcher.matching(entry)) {
          const isSame = (hit: Hit): boolean => hit.rule.id === rule.id;
          if (!hits.some(isSame) && !given.some(isSame))
            hits.push({ rule, step, events: [event], detail: detailOf(entry) });
        }
      }
    }
    return hits;
  }
}

const loginUids = new WeakMap<Session, number | undefined>();

function loginUidOf(session: Session | undefined): number | undefined {
  if (session && !loginUids.has(session)) loginUids.set(session, readAccount(session.folder).opening?.loginUid);
  return session && loginUids.get(session);
}

export function loadSigma({ rules: paths = [] }: CheckOptions): DetectorOf {
  const { rules, notEvaluated } = usersRules(paths);
  const set = { rules: [...builtInRules(), ...rules], notEvaluated };
  return (subject, programs) => new SigmaDetector(set, subject, programs);
}
