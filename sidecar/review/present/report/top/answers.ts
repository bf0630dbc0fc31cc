// Whether a run can be trusted and what it lacks, as `verify` says it, with the steps that this concerns.
import { groupBy } from '../../../../base/groups.js';
import { missingOf, restOf, type Missing } from '../../../../evidence/verify/missing.js';
import { meet, SLACK_MS } from '../../../../evidence/verify/pieces.js';
import { Roster } from '../../../../evidence/verify/roster.js';
import { describeAlterations, trustOf } from '../../../../evidence/verify/trust.js';
import { firstIndex } from '../../../../base/sorted.js';
import type { GapEvent } from '../../../kinds/gap/find.js';
import { own } from '../../../redact/words.js';
import type { Step } from '../../../steps/step.js';
import { gapsOf } from '../../export/overview.js';
import type { SomeSteps, TopData, TrustData } from '../data/top.js';
import type { Material } from '../material.js';

const MAX_LINKED_STEPS = 5;

/** `verify` checks bytes, so only review finds these. */
const UNREAD = {
  unreadable: 'Some records cannot be read.',
  undecoded: 'Some packets were stored, but not decoded.',
};

function unreadOf(gaps: GapEvent[], roster: Roster): Missing[] {
  return Object.entries(UNREAD).flatMap(([type, what]) => {
    const alike = gaps.filter(({ cause }) => cause.type === type);
    const sessions = [...new Set(alike.flatMap(({ session }) => session ?? []))];
    const touched = sessions.length > 0 ? ` That touched ${roster.describe(sessions)}.` : '';
    return alike.length > 0 ? { says: what + touched, intervals: [], sessions } : [];
  });
}

function isCutBy({ intervals }: Missing, { gaps }: Step): boolean {
  return gaps.some(({ time, until = time }) => {
    const next = intervals[firstIndex(intervals, ({ end }) => end + SLACK_MS >= time)];
    return next ? meet(next, { start: time, end: until }) : intervals.length === 0;
  });
}

export function answersOf({ review, steps, indexOf }: Material): Pick<TopData, 'trust' | 'altered' | 'gaps' | 'rest'> {
  const { subject, describer, redactor } = review;
  const { verification } = subject.examination;
  const roster = new Roster(subject.sessions, (name) => describer.text(name));
  const bySession = groupBy(steps.list, ({ session }) => session);
  const stepsOf = (labels: string[], isMeant: (step: Step) => boolean = () => true): SomeSteps => {
    const indexes = [...new Set(labels)].flatMap((label) => bySession.get(label)?.filter(isMeant).map(indexOf) ?? []);
    return { first: indexes.sort((a, b) => a - b).slice(0, MAX_LINKED_STEPS), count: indexes.length };
  };
  const { tone, answer, reasons } = trustOf(verification, roster);
  const missing = [...missingOf(verification, roster), ...unreadOf(gapsOf(steps), roster)];
  const altered = groupBy(
    verification.findings.filter(({ level }) => level === 'altered'),
    (finding) => finding.subject,
  );
  return {
    trust: {
      tone: own(tone) as TrustData['tone'],
      answer: redactor.ownText(answer),
      reasons: redactor.ownText(reasons),
    },
    altered: [...altered].map(([label, findings]) => ({
      says: redactor.ownText(describeAlterations(findings, roster)),
      steps: stepsOf([label]),
    })),
    gaps: missing.map((each) => ({
      says: redactor.ownText(each.says),
      intervals: each.intervals,
      steps: stepsOf(each.sessions, (step) => isCutBy(each, step)),
    })),
    rest: redactor.ownText(restOf(verification, missing, roster)),
  };
}
