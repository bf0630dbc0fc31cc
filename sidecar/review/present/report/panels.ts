import { gzipSync } from 'node:zlib';
import type { Session } from '../../../evidence/locate.js';
import { lastOf, startOf } from '../../../evidence/session.js';
import { exitText } from '../../kinds/describer.js';
import type { ReviewEvent } from '../../kinds/list.js';
import { sessionEvent } from '../../kinds/session/find.js';
import type { Redacted } from '../../redact/redacted.js';
import {
  encoded,
  formatBytes,
  formatDuration,
  formatTime,
  join,
  own,
  plural,
  shorten,
  slice,
  words,
} from '../../redact/words.js';
import { castOf } from '../export/asciicast.js';
import type { Review } from '../review.js';
import { commandOf, shortfallOf, stateOf } from '../sessions.js';
import { Allowance } from './allowance.js';
import { html, type Markup } from './html.js';
import type { SessionBar } from './picture.js';
import { leafOf, renderTree, type Leaf } from './tree.js';

const MAX_SESSIONS = 2000;
const ROW_LIMITS = { share: 25, most: 2000, pool: 30_000 };
const CAST_LIMITS = { share: 16_000, most: 4_000_000, pool: 30_000_000 };
const MAX_COMMAND_CHARACTERS = 4000;
const MAX_LISTED_CHARACTERS = 120;

interface Panel {
  anchor: Redacted;
  session?: Session;
  leaves: Leaf[];
  rows: number;
}

/** The list of sessions, and for each a template that the page shows when it is chosen. */
export class Panels {
  private readonly panels = new Map<string, Panel>();
  private readonly untied: Panel = { anchor: own('untied'), leaves: [], rows: 0 };
  private readonly rowAllowance = new Allowance({ ...ROW_LIMITS });
  private readonly castAllowance = new Allowance({ ...CAST_LIMITS });
  private readonly nameOf: (label: string) => Redacted;

  constructor(private readonly review: Review) {
    this.nameOf = review.describer.name;
    review.subject.sessions.slice(0, MAX_SESSIONS).forEach((session, index) => {
      this.panels.set(session.label, { anchor: words`s${index + 1}`, session, leaves: [], rows: 0 });
    });
  }

  add(event: ReviewEvent): void {
    if (event.kind === 'session') return;
    const { session, basis, candidates = [], server } = event;
    // A flow is listed under each session whose socket can have sent it, but not under those that were merely open.
    const labels = session ? [session, ...(server?.clients ?? [])] : basis === 'session-window' ? [] : candidates;
    const panels = labels.flatMap((label) => this.panels.get(label) ?? []);
    for (const panel of session ? panels : [...panels, this.untied]) {
      const isWhole = panel.leaves.length === panel.rows++;
      if (isWhole && this.rowAllowance.grant(panel.leaves.length, 1))
        panel.leaves.push(leafOf(event, this.review.describer));
    }
  }

  readonly linkTo = (label: string): Markup => {
    const panel = this.panels.get(label);
    return panel ? html`<a href="#${panel.anchor}">${this.nameOf(label)}</a>` : html`${this.nameOf(label)}`;
  };

  bars(): SessionBar[] {
    return [...this.panels].map(([label, { anchor, session }]) => ({
      anchor,
      name: this.nameOf(label),
      from: startOf(session!),
      to: lastOf(session!),
    }));
  }

  renderList(): Markup {
    const { subject, describer } = this.review;
    const total = subject.sessions.length;
    const items = [...this.panels].map(([label, { anchor, session }]) => {
      const shortfall = shortfallOf(session!, subject.trust);
      return html`<a href="#${anchor}">
        <time>${slice(formatTime(startOf(session!)), 11, 19)}</time> <b>${this.nameOf(label)}</b>
        ${shortfall && html`<span class="badge incomplete">${shortfall}</span>`}
        <code>${shorten(commandOf(session!, describer), MAX_LISTED_CHARACTERS)}</code>
      </a>`;
    });
    const { anchor, rows } = this.untied;
    return html`<input id="filter" type="search" placeholder="Filter by id or command" aria-label="Filter sessions" />
      <nav id="sessions">
        ${items}${rows > 0 && html`<a href="#${anchor}"><b>Tied to no session</b><code>${plural(rows, 'row')}</code></a>`}
      </nav>
      ${total > MAX_SESSIONS && html`<p class="cap">This page holds the first ${MAX_SESSIONS} of ${total} sessions.</p>`}`;
  }

  *renderTemplates(): Generator<Markup> {
    for (const { anchor, session, leaves, rows } of [...this.panels.values(), this.untied]) {
      const player = session && this.player(session);
      yield html`<template id="panel-${anchor}">
        ${session ? this.heading(session) : UNTIED_HEADING} ${player}
        <h4>
          Processes and what they did
          ${player && leaves.length > 0 && html`<span class="quiet">Click a line to see the terminal at that moment.</span>`}
        </h4>
        ${rows > 0 ? renderTree(leaves, player && startOf(session)) : html`<p class="quiet">Nothing was recorded.</p>`}
        ${rows > leaves.length && html`<p class="cap">These are the first ${leaves.length} of ${rows} rows. <code>aptl-capture timeline</code> has all.</p>`}
      </template>`;
    }
  }

  private heading(session: Session): Markup {
    const { subject, describer } = this.review;
    const exit = describer.exit(sessionEvent(session).exit);
    const facts = [formatTime(startOf(session)), formatDuration(Math.max(0, lastOf(session) - startOf(session)))];
    return html`<h3>
        ${this.nameOf(session.label)}
        <span class="quiet"
          >${join([...facts, ...(exit ? [exitText(exit)] : []), stateOf(session, subject.trust)], ' · ')}</span
        >
      </h3>
      <p class="invoked"><code>${shorten(commandOf(session, describer), MAX_COMMAND_CHARACTERS)}</code></p>`;
  }

  /** Nothing for a session that showed nothing. */
  private player(session: Session): Markup | undefined {
    const { review } = this;
    const display = review.display(session);
    const lines: Redacted[] = [];
    let length = 0;
    let cut = false;
    for (const line of castOf(session, display, review.redactor)) {
      cut = lines.length > 0 && !this.castAllowance.grant(length, line.length);
      if (cut) break;
      lines.push(line);
      length += line.length;
    }
    const damage = display.damage.map(
      (why) => html`<p class="cap">The recording is damaged: ${review.describer.term(why)}.</p>`,
    );
    if (lines.length < 2 && !cut && damage.length === 0) return undefined;
    const cast = encoded(lines, (texts) => gzipSync(texts.join('')).toString('base64'));
    return html`${lines.length > 1 && html`<div class="player" data-cast="${cast}"></div>`} ${damage}
    ${cut && html`<p class="cap">Playback stops after ${formatBytes(length)} of the recording. <code>aptl-capture replay</code> plays all.</p>`}`;
  }
}

const UNTIED_HEADING = html`<h3>Tied to no session</h3>
  <p class="quiet">No identifier or rule gives these to a session. Sessions that they name are only candidates.</p>`;
