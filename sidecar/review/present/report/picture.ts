import type { ReviewEvent } from '../../kinds/list.js';
import type { Redacted } from '../../redact/redacted.js';
import { formatDuration, formatTime, join, own, plural, slice, words } from '../../redact/words.js';
import { html, type Markup } from './html.js';

const LANES = {
  mcp: 'tool calls',
  terminal: 'sessions',
  audit: 'system calls',
  pacct: 'process exits',
  packets: 'packets',
} as const;
type Lane = keyof typeof LANES;

const WIDTH = 1200;
const LABEL_WIDTH = 96;
const LANE_HEIGHT = 32;
const AXIS_HEIGHT = 22;
const BIN_WIDTH = 4;
const BINS = (WIDTH - LABEL_WIDTH) / BIN_WIDTH;
const SESSION_TRACKS = 3;
const TICKS = 6;

export interface SessionBar {
  anchor: Redacted;
  name: Redacted;
  from: number;
  to: number;
}

/** A lane for each source, with time cut into bins, so that its size does not grow with the run. */
export class Picture {
  private readonly bins = new Map<Lane, Float64Array>();
  /** For each lane, the bins in which something is missing. */
  private readonly gaps = new Map<Lane, Set<number>>();
  private readonly from: number;
  private readonly length: number;

  constructor({ from, to }: { from: number; to: number }) {
    this.from = Math.min(from, to);
    this.length = Math.max(1, to - this.from);
  }

  add(event: ReviewEvent): void {
    const { kind, source, time, until = time } = event;
    if (source === 'journal' || kind === 'session') return;
    // Its packets are counted with its flow.
    if ('exchanges' in event) return;
    if (kind === 'gap') {
      const bins = this.gaps.get(source) ?? new Set();
      for (let bin = this.binOf(time); bin <= this.binOf(until); bin++) bins.add(bin);
      this.gaps.set(source, bins);
    } else if (kind === 'command') {
      this.count('audit', time, time, 1);
      if (event.cpuMs !== undefined) this.count('pacct', until, until, 1);
    } else this.count(source, time, until, kind === 'flow' ? event.packets : ('count' in event && event.count) || 1);
  }

  render(sessions: SessionBar[]): Markup {
    const lanes = (Object.keys(LANES) as Lane[]).filter(
      (lane) => lane !== 'mcp' || this.bins.has(lane) || this.gaps.has(lane),
    );
    const height = lanes.length * LANE_HEIGHT;
    const drawn = lanes.map(
      (lane, index) =>
        html`<g class="lane ${own(lane)}" transform="translate(0 ${index * LANE_HEIGHT})">
          <rect
            class="track"
            x="${LABEL_WIDTH}"
            y="1"
            width="${WIDTH - LABEL_WIDTH}"
            height="${LANE_HEIGHT - 2}"
          ></rect>
          <text x="0" y="20">${own(LANES[lane])}</text>
          ${this.gapMarks(lane)}${lane === 'terminal' ? this.sessionBars(sessions) : this.bars(lane)}
        </g>`,
    );
    const label = words`${plural(lanes.length, 'lane')} over ${formatDuration(this.length)}`;
    return html`<svg id="picture" viewBox="0 0 ${WIDTH} ${height + AXIS_HEIGHT}" aria-label="${label}">
      ${drawn}${this.axis(height)}
    </svg>`;
  }

  private binOf(time: number): number {
    return Math.max(0, Math.min(BINS - 1, Math.floor(((time - this.from) / this.length) * BINS)));
  }

  private xOf(bin: number): number {
    return LABEL_WIDTH + bin * BIN_WIDTH;
  }

  private count(lane: Lane, from: number, to: number, amount: number): void {
    const bins = this.bins.get(lane) ?? new Float64Array(BINS);
    const [first, last] = [this.binOf(from), this.binOf(to)];
    for (let bin = first; bin <= last; bin++) bins[bin]! += amount / (last - first + 1);
    this.bins.set(lane, bins);
  }

  private bars(lane: Lane): Markup {
    const bins = [...(this.bins.get(lane) ?? [])];
    const most = Math.log1p(Math.max(...bins));
    const bar = (amount: number, bin: number): Redacted => {
      const height = Math.round(5 + (Math.log1p(amount) / most) * (LANE_HEIGHT - 11));
      return amount > 0 ? words`M${this.xOf(bin)} ${LANE_HEIGHT - 3}v-${height}h${BIN_WIDTH - 1}v${height}z` : own('');
    };
    return html`<path d="${join(bins.map(bar), '')}"></path>`;
  }

  private gapMarks(lane: Lane): Markup | undefined {
    const marks = [...(this.gaps.get(lane) ?? [])].map(
      (bin) => words`M${this.xOf(bin)} 1h${BIN_WIDTH}v${LANE_HEIGHT - 2}h-${BIN_WIDTH}z`,
    );
    return marks.length > 0 ? html`<path class="gap" d="${join(marks, '')}"><title>A gap</title></path>` : undefined;
  }

  private sessionBars(sessions: SessionBar[]): Markup[] {
    const lastBins: number[] = Array(SESSION_TRACKS).fill(-1);
    return sessions.map(({ anchor, name, from, to }) => {
      const [first, last] = [this.binOf(from), this.binOf(to)];
      const free = lastBins.findIndex((bin) => bin < first);
      const track = free >= 0 ? free : lastBins.indexOf(Math.min(...lastBins));
      lastBins[track] = Math.max(lastBins[track]!, last);
      const width = Math.max(1, last - first + 1) * BIN_WIDTH - 1;
      return html`<a href="#${anchor}" tabindex="-1">
        <rect x="${this.xOf(first)}" y="${3 + track * 9}" width="${width}" height="8" rx="1.5"></rect>
        <title>${name}</title>
      </a>`;
    });
  }

  private axis(y: number): Markup[] {
    // Show the date for a run of days, and milliseconds for one of moments.
    const label = (time: Redacted): Redacted =>
      this.length > 86_400_000
        ? words`${slice(time, 5, 10)} ${slice(time, 11, 16)}`
        : slice(time, 11, this.length < 12_000 ? 23 : 19);
    return Array.from({ length: TICKS + 1 }, (_, tick) => {
      const time = label(formatTime(this.from + (this.length * tick) / TICKS));
      const anchor = own(tick === 0 ? 'start' : tick === TICKS ? 'end' : 'middle');
      return html`<text class="tick" x="${this.xOf((BINS * tick) / TICKS)}" y="${y + 16}" text-anchor="${anchor}"
        >${time}</text
      >`;
    });
  }
}
