// The details behind the answers. Every copy of the evidence gives the same, so the file of trusted keys has no folder.
import { basename } from 'node:path';
import { shellQuote } from '../../../../base/quote.js';
import { LEVELS_WORST_FIRST, type Finding } from '../../../../evidence/verify/findings.js';
import { describeFinding, lastLineOf } from '../../../../evidence/verify/summary.js';
import { formatTime, own, plural, words } from '../../../redact/words.js';
import { gapsOf } from '../../export/overview.js';
import { textOf } from '../../rows.js';
import type { TopData } from '../data/top.js';
import type { Material } from '../material.js';

const MAX_FINDINGS = 2000;
/** The gaps that `verify` has no finding for. */
const ONLY_IN_REVIEW = ['unreadable', 'undecoded', 'denied', 'clock-step'];

export function findingsOf({ review, steps, path }: Material): Pick<TopData, 'findings' | 'findingsCap' | 'checked'> {
  const { describer, redactor } = review;
  const { verification } = review.subject.examination;
  const { trustFile, keys } = verification;
  const lineOf = ({ subject, file, message, ...rest }: Finding): TopData['findings'][number] => {
    const names = { subject: describer.text(subject), file: file && describer.text(file) };
    const said = trustFile ? message.replace(shellQuote(trustFile), () => shellQuote(basename(trustFile))) : message;
    const text = `${describeFinding({ ...rest, ...names, message: said })} [${rest.code}]`;
    return { level: own(rest.level), text: redactor.ownText(text) };
  };
  const findings = LEVELS_WORST_FIRST.flatMap((level) => verification.findings.filter((each) => each.level === level));
  const others = gapsOf(steps).filter(({ cause }) => ONLY_IN_REVIEW.includes(cause.type));
  const lines = [
    ...findings.slice(0, MAX_FINDINGS).map(lineOf),
    ...others.slice(0, MAX_FINDINGS).map((gap) => {
      const where = gap.session === null ? own('the lab') : describer.name(gap.session);
      return { level: own('review'), text: words`${where}, ${formatTime(gap.time)}: ${textOf(gap, describer)}` };
    }),
  ];
  const cut = findings.length + others.length - lines.length;
  const command =
    findings.length > MAX_FINDINGS
      ? words`aptl-capture verify ${path}`
      : words`aptl-capture timeline ${path} --kind gap`;
  return {
    findings: lines,
    findingsCap: cut > 0 ? { says: words`This page leaves out ${plural(cut, 'finding')}.`, command } : undefined,
    checked: [
      redactor.ownText(lastLineOf({ ...verification, trustFile: trustFile && basename(trustFile) })),
      ...keys.map(
        ({ id, trusted }) =>
          words`Signed by key ${describer.term(id)}, which is ${own(trusted ? 'trusted' : 'not a trusted one')}`,
      ),
    ],
  };
}
