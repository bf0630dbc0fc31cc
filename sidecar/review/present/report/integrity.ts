import type { Finding } from '../../../evidence/verify/findings.js';
import { describeFinding } from '../../../evidence/verify/summary.js';
import type { Verification } from '../../../evidence/verify/verify.js';
import type { Describer } from '../../kinds/describer.js';
import type { GapEvent } from '../../kinds/gap/find.js';
import type { ReviewEvent } from '../../kinds/list.js';
import type { Redacted } from '../../redact/redacted.js';
import { code, formatBytes, formatTime, join, own, plural, words } from '../../redact/words.js';
import { textOf } from '../rows.js';
import { describeVerdict } from '../verdict.js';
import { html, type Markup } from './html.js';

const MAX_LISTED = 200;
const LEVELS: Finding['level'][] = ['altered', 'incomplete', 'note'];

const more = (count: number, verb: Redacted): Markup | false =>
  count > MAX_LISTED &&
  html`<p class="cap">These are the first ${MAX_LISTED} of ${count}. <code>aptl-capture ${verb}</code> lists all.</p>`;

/** Whether the evidence can be trusted, and what it lacks. */
export class Integrity {
  private readonly gaps: GapEvent[] = [];
  private gapCount = 0;

  add(event: ReviewEvent): void {
    // The list of findings has the others.
    if (event.kind === 'gap' && event.cause.type !== 'finding' && ++this.gapCount <= MAX_LISTED) this.gaps.push(event);
  }

  render(verification: Verification, describer: Describer, linkTo: (label: string) => Markup): Markup {
    const { verdict, keys, files, bytes } = verification;
    const { title, meaning } = describeVerdict(verification);
    // The table of gaps has these.
    const findings = verification.findings
      .filter(({ code }) => code !== 'GAP')
      .sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
    const signers = keys.map(
      ({ id, trusted }) => words`${code(id)} (${own(trusted ? 'trusted' : 'checked against no trusted key')})`,
    );
    const findingItems = findings.slice(0, MAX_LISTED).map(
      (finding) =>
        html`<li>
          <span class="badge ${own(finding.level)}">${own(finding.level)}</span>
          ${describer.redactor.ownText(describeFinding(finding))}
        </li>`,
    );
    const gapRows = this.gaps.map(
      (gap) =>
        html`<tr>
          <td class="code">${formatTime(gap.time)}</td>
          <td>${own(gap.source)}</td>
          <td>${gap.session ? linkTo(gap.session) : own('the lab')}</td>
          <td>${textOf(gap, describer)}</td>
        </tr>`,
    );
    return html`<section id="integrity" class="verdict ${own(verdict)}">
      <h2><strong>${title}</strong> ${meaning}</h2>
      <p class="quiet">
        ${plural(files, 'file')}, ${formatBytes(bytes)}, checked when this report was written.
        ${signers.length > 0 && words`Signed by ${join(signers, ', ')}.`} ${this.gapCount === 0 && own('No gaps.')}
      </p>
      ${
        findings.length > 0 &&
        html`<ul class="scroll">
          ${findingItems}
        </ul>`
      }
      ${more(findings.length, own('verify'))}
      ${
        this.gapCount > 0 &&
        html`<div class="scroll">
          <table id="gaps">
            <thead>
              <tr>
                <th>${plural(this.gapCount, 'gap')}</th>
                <th>Source</th>
                <th>In</th>
                <th>What is missing</th>
              </tr>
            </thead>
            <tbody>
              ${gapRows}
            </tbody>
          </table>
        </div>`
      }
      ${more(this.gapCount, own('timeline --kind gap'))}
    </section>`;
  }
}
