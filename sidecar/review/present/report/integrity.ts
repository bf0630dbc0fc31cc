import { formatBytes, plural } from '../../../base/amounts.js';
import { isUnconfirmed, type Finding } from '../../../evidence/verify/findings.js';
import { describeFinding } from '../../../evidence/verify/summary.js';
import type { Verification } from '../../../evidence/verify/verify.js';
import type { Row } from '../../analysis/row.js';
import { formatTime } from '../format.js';
import type { Redactor } from '../../redact/redactor.js';
import { html, type Markup } from './html.js';

const MAX_LISTED = 200;
const LEVELS: Finding['level'][] = ['altered', 'incomplete', 'note'];

const VERDICTS: Record<Verification['verdict'] | 'unconfirmed', [title: string, meaning: string]> = {
  intact: ['Intact', 'Every file matches its signed record, and no loss was recorded.'],
  incomplete: ['Incomplete', 'Parts are missing, or not yet signed and so not verified. The rest is as it was signed.'],
  unconfirmed: ['Not confirmed', 'No change was found, but a key or format is not a known one.'],
  altered: ['Altered', 'Files differ from their signed records. Do not rely on what follows.'],
};

const more = (count: number, verb: string): Markup | false =>
  count > MAX_LISTED &&
  html`<p class="cap">These are the first ${MAX_LISTED} of ${count}. <code>aptl-capture ${verb}</code> lists all.</p>`;

/** Whether the evidence can be trusted, and what it lacks. */
export class Integrity {
  private readonly gaps: Row[] = [];
  private gapCount = 0;

  add(row: Row): void {
    if (row.kind === 'gap' && ++this.gapCount <= MAX_LISTED) this.gaps.push(row);
  }

  render(verification: Verification, redactor: Redactor, linkTo: (label: string) => Markup): Markup {
    const { verdict, keys, files, bytes } = verification;
    const [title, meaning] = VERDICTS[isUnconfirmed(verification.findings) ? 'unconfirmed' : verdict];
    // The table of gaps has these.
    const findings = verification.findings
      .filter(({ code }) => code !== 'GAP')
      .sort((a, b) => LEVELS.indexOf(a.level) - LEVELS.indexOf(b.level));
    const signers = keys.map(({ id, trusted }) => `${id} (${trusted ? 'trusted' : 'checked against no trusted key'})`);
    const findingItems = findings
      .slice(0, MAX_LISTED)
      .map(
        (finding) =>
          html`<li>
            <span class="badge ${finding.level}">${finding.level}</span> ${redactor.text(describeFinding(finding))}
          </li>`,
      );
    const gapRows = this.gaps.map(
      ({ time, source, session, text }) =>
        html`<tr>
          <td class="code">${formatTime(time)}</td>
          <td>${source}</td>
          <td>${session ? linkTo(session) : 'the lab'}</td>
          <td>${text}</td>
        </tr>`,
    );
    return html`<section id="integrity" class="verdict ${verdict}">
      <h2><strong>${title}</strong> ${meaning}</h2>
      <p class="quiet">
        ${plural(files, 'file')}, ${formatBytes(bytes)}, checked when this report was written.
        ${signers.length > 0 && `Signed by ${signers.join(', ')}.`} ${this.gapCount === 0 && 'No gaps.'}
      </p>
      ${
        findings.length > 0 &&
        html`<ul class="scroll">
          ${findingItems}
        </ul>`
      }
      ${more(findings.length, 'verify')}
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
      ${more(this.gapCount, 'timeline --kind gap')}
    </section>`;
  }
}
